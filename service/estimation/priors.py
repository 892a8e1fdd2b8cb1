"""The posterior mode under any priors."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from service.estimation.likelihood import Likelihood
from service.estimation.outcome import Peak, Status
from service.estimation.search.chart import search_domain
from service.estimation.search.mle import by_summary
from service.estimation.search.solver import Solver, best_of
from service.families.family import Model
from service.families.univariate import Univariate
from service.numerics.arrays import Array, Theta

_LANDMARKS = np.array([0.01, 0.2, 0.5, 0.8, 0.99])


@dataclass(eq=False)
class Prior:
    """The prior of one row of theta, for samples from which `offset` was taken."""

    row: int
    model: Model
    offset: Array | None

    def take(self, samples: Array) -> "Prior":
        return self if self.offset is None else Prior(self.row, self.model, self.offset[samples])

    def log_density(self, theta: Theta, samples: Array) -> Array:
        (family, parameters), value = self.model, theta[self.row]
        if self.offset is not None:
            if any(parameter.shifts for parameter in family.parameters):
                # Moving the prior instead keeps the digits that the offset would round away.
                parameters = family.shifted(parameters[:, None], -self.offset[samples])
            else:
                value = value + self.offset[samples]
        inside = (value >= family.support.lower) & (value <= family.support.upper)
        return np.where(inside, family.log_prior(value, parameters), -np.inf)

    def centred(self, values: Array, batch: int) -> Array:
        """Values of the parameter as each sample sees them: (values, batch)."""
        return values[:, None] - (np.zeros(batch) if self.offset is None else self.offset)

    @property
    def corners(self) -> Array:
        """Where the density ends or has a kink, which derivatives cannot find."""
        family, theta = self.model
        ends = np.array([family.support.lower, family.support.upper, *family.corners(theta)])
        return np.unique(ends[np.isfinite(ends)])


def priors_of(family: Univariate, models: Mapping[str, Model], offset: Array | None) -> list[Prior]:
    rows = {family.rows[name].start: model for name, model in models.items()}
    return [
        Prior(row, model, offset if family.row_parameters[row].shifts else None)
        for row, model in rows.items()
    ]


def log_prior(priors: list[Prior], theta: Theta, samples: Array) -> Array:
    return sum((prior.log_density(theta, samples) for prior in priors), np.zeros(theta.shape[1:]))


def general_map(likelihood: Likelihood, priors: list[Prior], mle: Theta) -> Peak:
    """The highest mode. When prior and data conflict, each has one of its own."""
    return by_summary(
        likelihood,
        lambda approximation: _highest_mode(approximation, priors, mle),
        lambda theta, samples: log_prior(priors, theta, samples),
    )


def _highest_mode(likelihood: Likelihood, priors: list[Prior], mle: Theta) -> Peak:
    family, batch = likelihood.family, likelihood.batch
    rows, inside = family.moving_rows, likelihood.starts[:, 0]

    def maximise(starts: Theta, held: list[int]) -> Peak:
        owners = np.tile(np.arange(batch), starts.shape[1] // batch)
        solver = Solver(likelihood, owners, lambda theta, at: log_prior(priors, theta, owners[at]))
        moving = [row for row in rows if row not in held]
        starts = likelihood.off_edges(starts, owners, moving)
        peak = Peak.unmeasured(starts, np.zeros(len(owners), np.int8), starts[0] * 0, len(rows))
        peak.put(slice(None), solver.maximise(starts.copy(), moving, far=True))
        return peak

    # A start that every prior allows: the data's choice, else the prior's median.
    base = np.where(np.isnan(mle), inside, mle)
    landmarks = {prior.row: _landmarks(family, prior, inside) for prior in priors}
    for prior in priors:
        allowed = np.isfinite(prior.log_density(base, np.arange(batch)))
        base[prior.row] = np.where(allowed, base[prior.row], landmarks[prior.row][2])

    starts = [base, np.hstack([likelihood.starts, likelihood.spare_starts]).reshape(len(base), -1)]
    for row, values in landmarks.items():
        at_landmarks = np.tile(base, len(values))
        at_landmarks[row] = values.ravel()
        starts.append(maximise(at_landmarks, [row]).theta)
    peaks = [maximise(np.hstack(starts), [])]

    for corner in product(*([None, *_corners(family, prior)] for prior in priors)):
        held = {
            p.row: p.centred(np.array([c]), batch)[0]
            for p, c in zip(priors, corner, strict=True)
            if c is not None
        }
        if held:
            start = base.copy()
            start[list(held)] = list(held.values())
            peaks.append(maximise(start, list(held)))
    joined = Peak(*(np.concatenate(fields, axis=-1) for fields in zip(*peaks, strict=True)))
    # A climb that ends against a kink takes a last step that it has not measured.
    owners = np.arange(len(joined.value)) % batch
    heights = likelihood.take(owners)(joined.theta)
    joined.status[heights == np.inf] = Status.RUNS_OFF
    joined.value[:] = np.fmax(heights + log_prior(priors, joined.theta, owners), -np.inf)
    joined.status[joined.value == -np.inf] = Status.IMPOSSIBLE
    return best_of(likelihood, joined)


def _landmarks(family: Univariate, prior: Prior, inside: Theta) -> Array:
    """Quantiles of the prior, or the data's start where the parameter cannot take them."""
    quantiles = prior.model.family.quantile(_LANDMARKS, prior.model.theta)
    domain = search_domain(family, prior.row)
    usable = (quantiles > domain.lower) & (quantiles < domain.upper)
    return np.where(usable[:, None], prior.centred(quantiles, inside.shape[1]), inside[prior.row])


def _corners(family: Univariate, prior: Prior) -> list[float]:
    return list(prior.corners[search_domain(family, prior.row).contains(prior.corners)])
