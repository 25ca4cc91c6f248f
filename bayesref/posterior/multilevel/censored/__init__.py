"""The engine's method for a normal regression with censored rows, such as Tobit's.

A censored row multiplies the posterior by a Φ, whose edge can be far thinner than the posterior and
can lie beyond a rule's first nodes. This method finds each edge from the formula.

It works in s = log(1/σ) and γ = β/σ, since γ is log-concave given s. A pass is one integration over
both: there is one for the moments, and one for each coefficient's marginal distribution.

| Step | Modules |
|---|---|
| Find this form in a model's formula | `regression` |
| A normal at each σ | `conditionals`, `scales`, `propagation` → `approximation` |
| Fit rules to each axis, and integrate | `edges`, `axes`, `rules`, `sparse` → `passes` |
| Read the results, and refine until they hold | `moments`, `marginals` → `integration` |
| What users call | `posterior` |
"""
