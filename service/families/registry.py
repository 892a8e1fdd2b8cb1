"""Every family, by name. A line here gives a family every endpoint and the common tests."""

import difflib

from service.errors import UnknownFamily
from service.families.bernoulli import Bernoulli
from service.families.beta import Beta
from service.families.beta_binomial import BetaBinomial
from service.families.binomial import Binomial
from service.families.categorical import Categorical
from service.families.exponential import Exponential
from service.families.family import Family
from service.families.gamma import Gamma
from service.families.generalized_pareto import GeneralizedPareto
from service.families.geometric import Geometric
from service.families.gev import Gev
from service.families.gumbel import Gumbel
from service.families.inverse_gamma import InverseGamma
from service.families.inverse_gaussian import InverseGaussian
from service.families.laplace import Laplace
from service.families.log_logistic import LogLogistic
from service.families.logistic import Logistic
from service.families.lognormal import Lognormal
from service.families.lognormal_mixture import LognormalMixture
from service.families.multinomial import Multinomial
from service.families.multivariate_normal import MultivariateNormal
from service.families.negative_binomial import NegativeBinomial
from service.families.normal import Normal
from service.families.normal_mixture import NormalMixture
from service.families.pareto import Pareto
from service.families.poisson import Poisson
from service.families.student_t import StudentT
from service.families.uniform import Uniform
from service.families.weibull import Weibull
from service.families.zero_inflated_poisson import ZeroInflatedPoisson

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        Bernoulli(),
        Binomial(),
        BetaBinomial(),
        Categorical(),
        Multinomial(),
        Poisson(),
        ZeroInflatedPoisson(),
        Geometric(),
        NegativeBinomial(),
        Normal(),
        Lognormal(),
        Exponential(),
        Gamma(),
        InverseGamma(),
        Weibull(),
        LogLogistic(),
        Pareto(),
        Beta(),
        Uniform(),
        Laplace(),
        Logistic(),
        Gumbel(),
        StudentT(),
        Gev(),
        GeneralizedPareto(),
        InverseGaussian(),
        MultivariateNormal(),
        NormalMixture(),
        LognormalMixture(),
    )
}


def family_named(name: str) -> Family:
    if name in FAMILIES:
        return FAMILIES[name]
    nearest = difflib.get_close_matches(name[:60].lower(), FAMILIES, cutoff=0.5)
    hint = f" Did you mean {' or '.join(nearest)}?" if nearest else ""
    raise UnknownFamily(f"There is no family of that name.{hint} GET /families lists them all.")
