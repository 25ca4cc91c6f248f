"""Incomplete gamma and beta functions. Each gives (lower, upper)."""

from tests.independent.numbers import Unchecked, exp, lngamma, log, log1p, real, working
from tests.independent.quadrature import panel

MOST_STEPS = 4000


def _lentz(first, steps):
    """1/(first + a₁/(b₁ + a₂/(b₂ + …))), or None if it does not settle."""
    tiny, tolerance = real(2) ** -100_000, real(2) ** -working().goal
    value = above = first or tiny
    below, settled = real(0), 0
    for n in range(1, MOST_STEPS + 20 * working().goal):
        a, b = steps(n)
        below = 1 / ((b + a * below) or tiny)
        above = (b + a / above) or tiny
        value *= above * below
        settled = settled + 1 if abs(above * below - 1) < tolerance else 0
        if settled == 2:
            return 1 / value
    return None


def log_beta(a, b):
    return lngamma(a) + lngamma(b) - lngamma(a + b)


def _outward(log_kernel, start, step):
    """∫ exp(log_kernel) from `start` away from the peak of a nearly Gaussian kernel."""
    goal = working().goal
    total, height = real(0), log_kernel(start)
    while log_kernel(start) - height > -0.7 * goal:
        total += panel(
            lambda t: exp(log_kernel(t) - height), start, start + step, 16 * (goal // 80 + 2)
        )
        start += step
    return total * exp(height)


def _is_central(gap, variance):
    return variance > 1e5 and gap * gap < 36 * variance


def gamma_tails(a, x):
    def log_kernel(t):
        return a * t - exp(t) - constant

    constant = lngamma(a)
    if _is_central(x - a, a):
        tail = _outward(log_kernel, log(x), (4 if x > a else -4) / a**0.5)
        return (1 - tail, tail) if x > a else (tail, 1 - tail)
    kernel = exp(log_kernel(log(x)))
    if x > a + 8:
        upper = kernel * _lentz(x + 1 - a, lambda n: (n * (a - n), x + 2 * n + 1 - a))
        return 1 - upper, upper

    def steps(n):
        return (n // 2 * x if n % 2 == 0 else -(a + n // 2) * x), a + n

    lower = kernel * _lentz(a, steps)
    return lower, 1 - lower


def beta_tails(a, b, x, y):
    """x + y = 1, and both are given so that neither loses digits."""
    if (a + 1) * y < (b + 1) * x:
        return beta_tails(b, a, y, x)[::-1]
    constant = log_beta(a, b)

    def log_kernel(t):
        return a * t - (a + b) * log1p(exp(t)) - constant

    variance = a * b / (a + b)
    if _is_central(a * y - b * x, variance):
        lower = _outward(log_kernel, log(x / y), -4 / variance**0.5)
        return lower, 1 - lower

    def steps(n):
        m = n // 2
        top = -(a + m) * (a + b + m) if n % 2 else m * (b - m)
        return top * x / ((a + n - 1) * (a + n)), 1

    if x * (a + b) < 8 or (ratio := _lentz(real(1), steps)) is None:
        ratio = _beta_series(a, b, x)
    lower = exp(log_kernel(log(x / y))) * ratio / a
    return lower, 1 - lower


def _beta_series(a, b, x):
    if x > 0.99:
        raise Unchecked("there is no quick method here")
    term = total = real(1)
    n = 0
    while term > total * real(2) ** -working().goal:
        term *= (a + b + n) * x / (a + 1 + n)
        total += term
        n += 1
    return total
