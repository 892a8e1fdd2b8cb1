"""Where a posterior's mass lies, roughly: the places from which its integration sets out."""

from typing import NamedTuple

import numpy as np

from service.estimation.bayes.landscape import Landscape
from service.estimation.search.chart import stencil
from service.numerics.arrays import Array, Mask

_CLIMBS = 60
_STRIDES = np.array([0, 1 / 64, 1 / 16, 1 / 4, 1, 4])[:, None]
_WIDEST = 2.0  # standard deviation of a hump, in places
_RUNAWAY = 40.0  # places, past which a climb that has not ended never will
_LOWEST = 40.0  # in ln of mass, below the largest hump


class Humps(NamedTuple):
    """Normal approximations, the largest first. A sample with fewer has NaN for the rest."""

    centres: Array  # (humps, samples, d)
    axes: Array  # (humps, samples, d, d); A Aᵀ is the covariance
    heights: Array  # (humps, samples)
    runs_off: Mask  # likewise: the density rises without end


def humps_of(landscape: Landscape, guesses: Array) -> Humps:
    """Those reached from the data's guesses, (k, guesses, samples), and from the priors."""
    from_data = np.nan_to_num(landscape.places(guesses), posinf=0, neginf=0)
    starts = np.concatenate([from_data, *_from_priors(landscape)])
    humps = _climbed(landscape, starts, list(range(len(landscape.axes))))
    masses = humps.heights + np.linalg.slogdet(humps.axes)[1]
    order = np.argsort(-masses, axis=0), np.arange(masses.shape[1])
    humps, masses = Humps(*(field[order] for field in humps)), masses[order]
    centres, axes = humps.centres, humps.axes
    distinct = masses > masses[0] - _LOWEST
    distinct[0] = True
    for later in range(1, len(centres)):
        gaps = (centres[later] - centres[:later])[..., None]
        deviations = np.abs(np.linalg.pinv(axes[:later], 0) @ gaps)
        distinct[later] &= (deviations.max(axis=(2, 3)) > 3).all(axis=0)
    centres[~distinct] = np.nan
    return Humps(*(field[distinct.any(axis=1)] for field in humps))


def _from_priors(landscape: Landscape) -> list[Array]:
    """Each parameter at its prior's median, with the others making the best of it; then all."""
    medians = np.full_like(landscape.origin, np.nan)
    for prior in landscape.priors:
        median = prior.model.family.quantile(np.array([0.5]), prior.model.theta)
        medians[prior.row] = prior.centred(median, medians.shape[1])[0]
    places = landscape.places(medians[:, None])
    indices, usable = np.arange(len(landscape.axes)), np.isfinite(places)
    places[~usable] = 0
    starts = [places]
    for index in indices[usable.any(axis=(0, 1)) & (len(indices) > 1)]:
        start = np.where(indices == index, places, 0)
        starts.append(_climbed(landscape, start, list(indices[indices != index])).centres)
    return starts


def _climbed(landscape: Landscape, starts: Array, moving: list[int]) -> Humps:
    """Newton's method, from starts (starts, samples, d), with differences one deviation wide.

    These see through kinks, and measure the breadth that an integral needs, not the summit's.
    """
    count, batch, d = starts.shape
    centres, samples = starts.reshape(-1, d).copy(), np.tile(np.arange(batch), count)
    differences, active = stencil(len(moving), 1.0), np.arange(count * batch)
    heights, rising = np.empty(len(active)), np.ones(len(active), dtype=bool)
    axes = np.eye(d)[:, moving] / np.sqrt(1 + landscape.likelihood.informative[samples, None, None])
    for _ in range(_CLIMBS):
        centre, basis = centres[active, :, None], axes[active]
        around = (centre + basis @ differences.offsets).transpose(1, 2, 0)
        values = landscape.log_density(around, samples[active])
        step, basis, stretch = _newton(*differences.derivatives(values), basis)
        trials = centre.transpose(1, 2, 0) + step.transpose(1, 2, 0) * _STRIDES
        reached = np.vstack([landscape.log_density(trials, samples[active]), values])
        best, columns = reached.argmax(axis=0), np.arange(len(active))
        centres[active] = np.hstack([trials, around])[:, best, columns].T
        heights[active], inside = reached[best, columns], values[0] > -np.inf
        axes[active[inside]] = (basis * stretch[:, None])[inside]
        rising[active] = heights[active] - values[0] > 0.02
        active = active[rising[active] | (inside & (np.abs(np.log(stretch)).max(axis=1) > 0.5))]
        if not active.size:
            break
    fields = centres, axes, heights, rising & (np.abs(centres).max(axis=1) > _RUNAWAY)
    return Humps(*(field.reshape(count, batch, *field.shape[1:]) for field in fields))


def _newton(gradient: Array, hessian: Array, basis: Array) -> tuple[Array, Array, Array]:
    """The step, the basis turned to the principal directions, and how much to stretch each."""
    blocked = ~np.isfinite(hessian).all(axis=(1, 2))  # by the end of the support
    gradient[blocked], hessian[blocked] = 0, -16 * np.eye(hessian.shape[1])
    curvature, rotation = np.linalg.eigh(-hessian)
    basis, bend = basis @ rotation, np.maximum(np.abs(curvature), 1e-6)
    room = _WIDEST / np.abs(basis).max(axis=1)
    distances = np.clip((gradient[:, None] @ rotation)[:, 0] / bend, -room, room)
    return basis @ distances[..., None], basis, np.minimum(np.clip(bend**-0.5, 1 / 30, 4), room)
