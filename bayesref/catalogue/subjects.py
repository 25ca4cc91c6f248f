"""The built-in subjects. A class that is named here is listed, served, checked and graded."""

from typing import Final

# Modules are under bayesref, and each is imported only when it is asked for.
SUBJECTS: Final = {
    "logic": "models.logic:Logic",
    "probability": "models.probability:ProbabilityRules",
    "hypotheses": "models.probability:Hypotheses",
    "diagnostic_test": "models.probability:DiagnosticTest",
    "beta": "distributions.beta:Beta",
    "gamma": "distributions.gamma:Gamma",
    "exponential": "distributions.exponential:Exponential",
    "inverse_gamma": "distributions.inverse_gamma:InverseGamma",
    "normal": "distributions.normal:Normal",
    "truncated_normal": "distributions.truncated_normal:TruncatedNormal",
    "student_t": "distributions.student_t:StudentT",
    "lognormal": "distributions.lognormal:LogNormal",
    "pareto": "distributions.pareto:Pareto",
    "uniform": "distributions.uniform:Uniform",
    "triangular": "distributions.triangular:Triangular",
    "cauchy": "distributions.cauchy:Cauchy",
    "laplace": "distributions.laplace:Laplace",
    "logistic": "distributions.logistic:Logistic",
    "gumbel": "distributions.gumbel:Gumbel",
    "half_normal": "distributions.half_normal:HalfNormal",
    "half_cauchy": "distributions.cauchy:HalfCauchy",
    "weibull": "distributions.weibull:Weibull",
    "chi_squared": "distributions.chi_squared:ChiSquared",
    "kumaraswamy": "distributions.kumaraswamy:Kumaraswamy",
    "inverse_gaussian": "distributions.inverse_gaussian:InverseGaussian",
    "skew_normal": "distributions.skew_normal:SkewNormal",
    "ex_gaussian": "distributions.ex_gaussian:ExGaussian",
    "von_mises": "distributions.von_mises:VonMises",
    "binomial": "distributions.binomial:Binomial",
    "poisson": "distributions.poisson:Poisson",
    "beta_binomial": "distributions.beta_binomial:BetaBinomial",
    "negative_binomial": "distributions.negative_binomial:NegativeBinomial",
    "bernoulli": "distributions.binomial:Bernoulli",
    "geometric": "distributions.negative_binomial:Geometric",
    "hypergeometric": "distributions.hypergeometric:Hypergeometric",
    "discrete_uniform": "distributions.discrete_uniform:DiscreteUniform",
    "categorical": "distributions.categorical:Categorical",
    "ordered_logistic": "distributions.categorical:OrderedLogistic",
    "dirichlet": "distributions.multivariate.dirichlet:Dirichlet",
    "multinomial": "distributions.multivariate.multinomial:Multinomial",
    "dirichlet_multinomial": "distributions.multivariate.multinomial:DirichletMultinomial",
    "multivariate_normal": "distributions.multivariate.elliptical:MultivariateNormal",
    "multivariate_student_t": "distributions.multivariate.elliptical:MultivariateStudentT",
    "wishart": "distributions.multivariate.wishart:Wishart",
    "inverse_wishart": "distributions.multivariate.wishart:InverseWishart",
    "lkj": "distributions.multivariate.lkj:Lkj",
    "zero_truncated_normal": "distributions.truncated_normal:ZeroTruncatedNormal",
    "gamma_reciprocal": "distributions.change_of_variables:GammaReciprocal",
    "gamma_log": "distributions.change_of_variables:GammaLog",
    "binomial_model": "models.binomial:BinomialModel",
    "poisson_model": "models.poisson:PoissonModel",
    "normal_model": "models.normal:NormalModel",
    "normal_inverse_gamma_model": "models.normal_inverse_gamma:NormalInverseGammaModel",
    "binomial_groups": "models.groups.binomial:BinomialGroups",
    "poisson_groups": "models.groups.poisson:PoissonGroups",
    "bounded_poisson_model": "models.bounded_poisson:BoundedPoissonModel",
    "model_comparison": "models.odds:ModelComparison",
    "beta_comparison": "models.comparisons.beta:BetaComparison",
    "gamma_comparison": "models.comparisons.gamma:GammaComparison",
    "beta_arms": "models.arms:BetaArms",
    "gamma_arms": "models.arms:GammaArms",
    "normal_arms": "models.arms:NormalArms",
    "t_test": "models.t_test:TTest",
    "tobit": "models.tobit:Tobit",
}

# Those of release 0.2.0. Any later name gives way to a user's own family of that name.
FIRST_SUBJECTS: Final = frozenset(
    """logic probability hypotheses diagnostic_test beta gamma exponential inverse_gamma normal
    truncated_normal student_t binomial poisson beta_binomial negative_binomial
    zero_truncated_normal gamma_reciprocal gamma_log binomial_model poisson_model normal_model
    normal_inverse_gamma_model binomial_groups poisson_groups bounded_poisson_model
    model_comparison beta_comparison gamma_comparison tobit""".split()  # noqa: SIM905
)
