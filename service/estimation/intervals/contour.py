"""The extremes of quantities on a contour of ln L, which are the ends of their profile intervals.

Newton's method on the conditions for such an extreme (Venzon and Moolgavkar, 1988) finds nearly all
of them in three or four steps. A walk along the profile finds the rest, and the unbounded ones.
"""

import numpy as np

from service.estimation.intervals.region import Region
from service.estimation.intervals.walk import walk
from service.estimation.search.chart import Chart, search_domain, stencil
from service.numerics.arrays import Array, Mask, every, some

_NEWTON_STEPS = 25
# Past these the profile may be level, with only rounding to cross the contour.
_TRUSTED_STEPS, _FARTHEST = 3, 6.0
# From this many observations on, the first, quadratic step is more precise than ln L itself.
_IMMENSE = 1e9
_SPACING = 3e-4
# In standard errors. The error that remains after such a step is about its square.
_LAST_STEP = 3e-3


def trace(region: Region) -> Region:
    """Fills in the region's ends."""
    for quantity, row in enumerate(region.target.rows):
        if row is not None:
            _try_edges(region, quantity, row)
    smooth = np.isnan(region.ends) & np.isfinite(region.peak.axes).all(axis=(0, 1))
    if some(smooth):
        _newton(region, np.flatnonzero(smooth))
    if some(left := np.isnan(region.ends)):
        for quantity in np.unique(region.quantity[left]):
            walk(region, np.flatnonzero(left & (region.quantity == quantity)), quantity)
    return region


def _try_edges(region: Region, quantity: int, row: int) -> None:
    """Settles the ends that lie on an edge of a parameter's range."""
    family, likelihood, domain = region.family, region.likelihood, search_domain(region.family, row)
    if family.row_parameters[row].rough:
        bounds = likelihood.lowest[region.owners], likelihood.highest[region.owners]
        edge = np.where(region.sign < 0, *family.bracket(row, *bounds))
    elif domain.edges:
        edge = np.where(region.sign < 0, domain.lower, domain.upper)
    else:
        return
    columns = np.flatnonzero(domain.contains(edge) & (region.quantity == quantity))
    start = region.peak.theta[:, columns]
    start[row] = edge[columns]
    if columns.size and some(possible := likelihood.take(region.owners[columns])(start) > -np.inf):
        columns = columns[possible]
        peak = region.maximise(start[:, possible], columns, row)
        within = region.excess(peak.value, columns) <= 0
        region.theta[:, columns[within]] = peak.theta[:, within]
        region.ends[columns[within]] = domain.link(peak.theta[row, within])


def _newton(region: Region, columns: Array) -> None:
    chart = Chart.around(region.family, region.peak.theta[:, columns], region.family.moving_rows)
    differences, owners = stencil(len(chart.rows), _SPACING), region.owners[columns]
    evaluate, likelihood = region.target.evaluate, region.likelihood.take(owners)
    # Lengths along the basis are in standard errors of one observation.
    size = region.likelihood.informative[owners]
    basis = chart.basis_of(region.peak.axes[..., columns]) * np.sqrt(size)[:, None, None]
    top, root = region.top[columns] / size, region.root[columns] / np.sqrt(size)
    sign, position = region.sign[columns], np.zeros(basis.shape[:2])

    quantities = evaluate(chart.near(position, basis, differences.offsets), columns)
    step = _unit(differences.derivatives(quantities * sign)[0])[0] * root[:, None]
    is_immense = some(size > _IMMENSE)
    for iteration in range(1, _NEWTON_STEPS + 1):
        trial = position + np.matvec(basis, step)
        theta = chart.near(trial, basis, differences.offsets)
        heights = likelihood(theta) / size
        proposal, is_extreme = _towards_extreme(
            *differences.derivatives(heights),
            *differences.derivatives(evaluate(theta, columns) * sign),
            drop=top - heights[0],
            root=root,
        )
        if is_immense:
            proposal[size > _IMMENSE], is_extreme[size > _IMMENSE] = 0, True
        length = np.sqrt(np.vecdot(proposal, proposal))
        proposal *= np.minimum(1, 3 * root / length)[:, None]
        usable = np.isfinite(length)[:, None]
        position, step = np.where(usable, trial, position), np.where(usable, proposal, step / 2)
        done = is_extreme & (length * length * size < _LAST_STEP**2)
        if iteration > _TRUSTED_STEPS:
            done &= np.abs(position).max(axis=1) < _FARTHEST
        # Setting columns aside costs more than carrying a few along.
        is_worthwhile = 2 * np.count_nonzero(done) > len(done) > 64
        if every(done) or is_worthwhile or iteration == _NEWTON_STEPS:
            last = chart.at((position + np.matvec(basis, step)).T)[:, done]
            region.theta[:, columns[done]] = last
            region.ends[columns[done]] = evaluate(last, columns[done])
            left = np.flatnonzero(~done)
            if not left.size:
                return
            chart, likelihood = chart.take(left), likelihood.take(left)
            columns, size, basis, top, root, sign, position, step = (
                state[left] for state in (columns, size, basis, top, root, sign, position, step)
            )


def _towards_extreme(
    gradient: Array, hessian: Array, rise: Array, bend: Array, drop: Array, root: Array
) -> tuple[Array, Mask]:
    """The step from the derivatives of ln L and of the quantity, or NaN where they mislead.

    It maximises across the quantity's level set and follows the ridge of those maxima. The mask
    says where the curvature across is that of a maximum.
    """
    normal, steepness = _unit(rise)
    curvature = (np.vecdot(gradient, normal) / steepness)[:, None, None] * bend - hessian
    outward = normal[:, :, None] * normal[:, None]
    across = np.eye(normal.shape[1]) - outward
    restricted = across @ curvature @ across + outward
    if not every(finite := np.isfinite(restricted)):
        restricted[~finite.all(axis=(1, 2))] = 0
    strengths, directions = np.linalg.eigh(restricted)
    inverse = (directions / np.abs(strengths)[:, None]) @ directions.mT @ across
    climb = np.matvec(inverse, gradient)
    ridge = normal - np.matvec(inverse @ curvature, normal)
    reached = np.sqrt(2 * drop - np.vecdot(gradient, climb))
    ascent = np.vecdot(gradient, ridge)
    distance = np.where((ascent < 0) & (reached < 5 * root), (reached - root) / ascent, np.nan)
    return climb + ridge * (distance * reached)[:, None], strengths[:, 0] > 0


def _unit(vectors: Array) -> tuple[Array, Array]:
    length = np.hypot.reduce(vectors, axis=1, initial=0)
    return vectors / length[:, None], length
