"""The Tobit posterior: by deterministic integration, and by Gibbs sampling.

    model = TobitModel.from_table(settings, data)    # or TobitModel(y, X, B0=…, gamma0=…, gamma1=…)
    posterior = integrate(model, digits=None, mass=0.95, quantiles=())
    posterior.to_json(), posterior.names, posterior.means, posterior.sds, posterior.covariance
    row = posterior.parameters["sigma2"]             # mean, sd, eti and mode are Figures
    row.mean.value, row.mean.error
    probabilities, errors = row.marginal.cdf([0.5, 1.0])
    row.marginal.quantile(0.025)                     # a Figure

Where `integrate` cannot go, its error offers `posterior --gibbs`, which is `simulate(model, draws,
seed, mass)`: the same result from a long run. `gibbs` gives the draws themselves, and a subclass of
`GibbsSampler` can replace one conditional.
"""

from bayesref.posterior.figures import Figure
from bayesref.posterior.tobit.integration import MAX_PREDICTORS, integrate
from bayesref.posterior.tobit.model import TobitModel
from bayesref.posterior.tobit.result import TobitPosterior
from bayesref.posterior.tobit.sampler import GibbsSampler, gibbs
from bayesref.posterior.tobit.simulation import simulate

__all__ = [
    "MAX_PREDICTORS",
    "Figure",
    "GibbsSampler",
    "TobitModel",
    "TobitPosterior",
    "gibbs",
    "integrate",
    "simulate",
]
