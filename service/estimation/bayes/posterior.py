"""Posterior means and intervals: in closed form for a conjugate prior, else by integration."""

from typing import TYPE_CHECKING

import numpy as np

from service.errors import InvalidRequest, TooLarge
from service.estimation.bayes.humps import humps_of
from service.estimation.bayes.landscape import Landscape
from service.estimation.bayes.marginal import Marginal
from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Status
from service.estimation.priors import priors_of
from service.families.beta import Beta
from service.families.family import Belief, Model, Posterior
from service.families.gamma import Gamma
from service.families.lognormal import Lognormal
from service.families.parameter import Parameter
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta, quietly

if TYPE_CHECKING:
    from service.estimation.fit import Fit

_RECIPROCAL = Model(Gamma(), np.zeros(2))
_JEFFREYS = Model(Beta(), np.full(2, 0.5))
# Close to 1/θ from 0.02 to 2,600, and proper.
_VAGUE = Model(Lognormal(), np.array([2.0, 9.0]))

# Work is counted in log-densities of single observations.
_MOST_WORK = 2e9
_OVERHEAD = 50  # of one evaluation of the likelihood
_PATIENCE = 10  # times the usual work, which any sample may take
_VALUES_AT_ONCE = 2**13
_CLUSTERS = (0.1, 0.3, 0.7, 0.9)


def _belief(fit: "Fit") -> Belief:
    """The caller's priors or the smoothing ones, and with neither the reference priors."""
    family, belief = fit.family, fit.options.belief
    if belief.priors or belief.smoothing is not None or not isinstance(family, Univariate):
        return belief
    priors = {p.name: _reference(p) for p in family.parameters} | dict(family.reference_priors())
    return Belief({name: p for name, p in priors.items() if p and name not in family.fixed})


def _reference(parameter: Parameter) -> Model | None:
    domain = parameter.domain
    if parameter.shape or domain.lower == -np.inf:
        return None
    if domain.upper == 1:
        return _JEFFREYS
    # The likelihood tends to that of the limit there, so only a proper prior can end the tail.
    return _VAGUE if domain.includes_upper else _RECIPROCAL


@quietly
def posterior(fit: "Fit") -> tuple[Posterior, Belief]:
    """The posterior and the priors that it is under.

    Its numbers are NaN where it is improper, and where an integral did not settle.
    """
    family, belief, confidence = fit.family, _belief(fit), fit.options.confidence
    k = len(family.row_parameters)
    left = np.ones(fit.batch, dtype=bool)
    result = Posterior(np.full((k, fit.batch), np.nan), np.full((k, 2, fit.batch), np.nan), ~left)
    located = any(p.shifts and p.name in belief.priors for p in family.parameters)
    if fit.complete and (fit.offset is None or not located):
        closed = family.posterior(fit.complete, belief, confidence)
        if closed is not None:
            left = ~fit.among_complete(left)
            for field, known in zip(result, closed, strict=True):
                field[:] = known
    if left.any() and isinstance(family, Univariate):
        result.proper[left] = False
        left &= not _has_endless_plateau(family, belief)
        if left.any() and belief is not fit.options.belief:
            # Reference priors leave the likelihood to rise for ever where these data let it.
            left &= ~np.isin(fit.mle.status, (Status.NO_DATA, Status.ONE_POINT, Status.ONE_SIDED))
        if left.any():
            _integrate(fit, belief, np.flatnonzero(left), result)
    for name, value in family.fixed.items():
        result.means[family.rows[name]] = value.reshape(-1, 1)
        result.intervals[family.rows[name]] = value.reshape(-1, 1, 1)
    # One integral that fails casts doubt on the others.
    unknown = ~result.proper | np.isnan(result.intervals).any(axis=(0, 1))
    result.means[:, unknown] = result.intervals[..., unknown] = np.nan
    means, intervals = fit.restored(result.means), fit.restored(result.intervals)
    return Posterior(means, intervals, result.proper), belief


def _has_endless_plateau(family: Univariate, belief: Belief) -> bool:
    """Whether the likelihood levels off towards ∞ where a prior has infinite mass.

    It does at a limit, and as one component of a mixture leaves the data to the others.
    """
    for parameter in family.parameters:
        domain = parameter.domain
        levels_off = domain.includes_upper or parameter.shape
        if domain.upper == np.inf and levels_off and parameter.name not in family.fixed:
            if parameter.name not in belief.priors:
                return True
            (prior, theta), far = belief.priors[parameter.name], np.array([1e150, 1e300])
            near_mass, far_mass = prior.log_prior(far, theta) + np.log(far)
            if prior.support.upper == np.inf and far_mass > near_mass - 1e-6:
                return True
    return False


def _integrate(fit: "Fit", belief: Belief, samples: Array, result: Posterior) -> None:
    """Fills in these samples of the result."""
    likelihood = fit.likelihood
    family, rows = likelihood.family, likelihood.family.free_rows
    if rows != family.moving_rows:
        detail = "The posterior of a mixture's weights is not offered. Leave `posterior` out."
        raise InvalidRequest.at("/include", detail)
    if likelihood.is_summarised_closely and not any(p.rough for p in family.parameters):
        likelihood = likelihood.summary
    allowance = _allowance(likelihood, samples)
    priors = priors_of(family, belief.priors, fit.offset)
    estimates = fit.mle.theta if fit.offset is None else fit.peak.theta
    result.proper[samples] = True
    step = max(_VALUES_AT_ONCE // (likelihood.width + _OVERHEAD), 1)
    for block in np.split(samples, range(step, len(samples), step)) if rows else ():
        part, own = likelihood.take(block), [prior.take(block) for prior in priors]
        guesses = _guesses(part, estimates[:, block])
        landscape = Landscape.of(part, own, guesses)
        humps, left = humps_of(landscape, guesses), allowance[block]
        result.proper[block] = landscape.possible & ~humps.runs_off[0]
        # The last parameter is the shape, if there is one, and the likeliest to be improper.
        for index, row in reversed(list(enumerate(rows))):
            if not result.proper[block].any():
                break
            left[~result.proper[block]] = 0
            found = Marginal(landscape, humps, index, fit.options.confidence, left).summary()
            result.means[row, block], result.intervals[row][:, block], proper = found
            result.proper[block] &= proper


def _allowance(likelihood: Likelihood, samples: Array) -> Array:
    """How often each sample's likelihood may be evaluated. Too much work is refused at once."""
    d, cost = len(likelihood.family.free_rows), likelihood.width + _OVERHEAD
    # A small sample's posterior is further from normal, and needs more nodes on each axis.
    usual = d * (12 + 250 / np.sqrt(likelihood.informative + 10)) ** d
    if usual[samples].sum() * cost > _MOST_WORK:
        raise TooLarge.at(
            "/include",
            "This posterior has no closed form, and these data are too many to integrate over. "
            "Send fewer groups or observations, fix a parameter, or leave `posterior` out.",
        )
    return np.asarray(np.maximum(_PATIENCE * usual, _MOST_WORK / 10 / (cost * len(samples))))


def _guesses(likelihood: Likelihood, mle: Theta) -> Array:
    """Where the data put the mass: (k, guesses, samples)."""
    guesses = np.hstack([mle[:, None], likelihood.starts]) if likelihood.terms else mle[:, None]
    shifting = [p.shifts for p in likelihood.family.row_parameters]
    if likelihood.exact is None or not any(shifting):
        return guesses
    # Under heavy tails and a small scale, each cluster of values has a hump of its own.
    clusters = np.repeat(guesses[:, 1:2], len(_CLUSTERS), axis=1)
    clusters[shifting] = [likelihood.exact.quantile(share) for share in _CLUSTERS]
    return np.hstack([guesses, clusters])
