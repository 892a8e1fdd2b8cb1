"""The beta-binomial distribution: binomial counts whose chances are beta distributed."""

import numpy as np
from scipy.special import xlog1py, xlogy

from service.families.common.beta_binomial_mass import log_mass, log_tails
from service.families.common.count import draw_binomial
from service.families.common.overdispersion import LIMIT, Steps, scanned_starts
from service.families.common.summaries import remembered
from service.families.common.trials import AmongTrials
from service.families.domains import POSITIVE_OR_INFINITE, PROBABILITY
from service.families.family import Method, Unbiased, labelled
from service.families.parameter import About, Parameter
from service.families.values import Values
from service.numerics.arrays import Array, Mask, Theta, stack


class BetaBinomial(AmongTrials):
    name = "beta-binomial"
    about = About(
        suits="Successes among known trials when the chance differs between observations: "
        "conversions by product, survivors by litter.",
        density="C(trials, x) B(x + α, trials − x + β) / B(α, β), "
        "where α = p × concentration and β = (1 − p) × concentration",
        estimators="Newton's method from the peaks of a scan over the concentration, or the "
        "binomial limit. With equal trials, Σx / Σ trials is unbiased for p. "
        "Numerical Cox–Snell correction. Profile intervals.",
        scipy="betabinom(n=trials, a=p * concentration, b=(1 - p) * concentration)",
        r="extraDistr::dbbinom(x, trials, p * concentration, (1 - p) * concentration)",
    )
    parameters = (
        Parameter("p", PROBABILITY),
        Parameter("concentration", POSITIVE_OR_INFINITE, limit="binomial"),
    )

    def log_density(self, x: Array, theta: Theta) -> Array:
        return log_mass(x, self.size, *_finite(theta))

    def log_cdf(self, x: Array, theta: Theta) -> Array:
        return log_tails(x, self.size, *_finite(theta))[0]

    def log_survival(self, x: Array, theta: Theta) -> Array:
        return log_tails(x, self.size, *_finite(theta))[1]

    def mean_and_sd(self, theta: Theta) -> tuple[Array, Array]:
        p, concentration = _finite(theta)
        mean, widening = self.size * p, (concentration + self.size) / (concentration + 1)
        return mean, np.sqrt(mean * (1 - p) * widening)

    def draw(self, random: np.random.Generator, theta: Theta, shape: tuple[int, ...]) -> Array:
        p, concentration = _finite(theta)
        varies = (p > 0) & (p < 1)
        alpha, beta = (np.where(varies, share * concentration, 1) for share in (p, 1 - p))
        chance = np.where(varies, random.beta(alpha, beta, shape), p)
        return draw_binomial(random, self.size, chance, shape)

    def log_likelihood(self, values: Values, theta: Theta) -> Array:
        steps = self._steps(values)
        if steps is None:
            return super().log_likelihood(values, theta)
        (won, lost, tried), (successes, failures) = steps, self.outcomes(values)
        p, concentration = _finite(theta)
        mixing = won.log_rising(p * concentration) + lost.log_rising((1 - p) * concentration)
        mixing -= tried.log_rising(concentration)
        coefficients = tried.log_factorials - won.log_factorials - lost.log_factorials
        return np.asarray(coefficients + xlogy(successes, p) + xlog1py(failures, -p) + mixing)

    def unbiased(self, values: Values, theta: Theta) -> Unbiased | None:
        if values.sizes is not None:
            return None
        return labelled(stack(values.mean / self.size, np.nan), Method.EXACT, Method.CORRECTED)

    def starts(self, values: Values) -> list[Theta]:
        trials = self.sizes_of(values)

        def centre(concentration: Array) -> Array:
            """The mean of the observed shares, each weighted by the inverse of its variance."""
            shape = concentration[..., None]
            worth = (shape + 1) / (shape + trials)
            return (values.total(worth * values.x) + 0.25) / (values.total(worth * trials) + 0.5)

        return scanned_starts(self, values, centre, trials.max(axis=1))

    def undetermined(self, values: Values) -> Mask:
        all_or_none = ((values.x == 0) | (values.x == self.sizes_of(values))).all(axis=1)
        return super().undetermined(values) | (all_or_none & ("concentration" not in self.fixed))

    def why_no_maximum(self, values: Values) -> str | None:
        if "concentration" in self.fixed or not self.undetermined(values).any():
            return super().why_no_maximum(values)
        return (
            "No observation has both a success and a failure, so the data do not determine the "
            "concentration. Fit the binomial family, or fix the concentration."
        )

    @remembered
    def _steps(self, values: Values) -> tuple[Steps, Steps, Steps] | None:
        """Those of the successes, the failures and the trials, where trials are few."""
        trials = values.like(self.sizes_of(values))
        if not (Steps.suit(trials) and Steps.suit(values)):
            return None
        return Steps(values), Steps(values.like(trials.x - values.x)), Steps(trials)


def _finite(theta: Theta) -> tuple[Array, Array]:
    return theta[0], np.minimum(theta[1], LIMIT)
