"""Covariance matrices, on the last two axes. They are factored as correlations, free of units."""

from typing import NamedTuple

import numpy as np

from service.families.common.summaries import remembered
from service.families.values import Values
from service.numerics.arrays import Array, Mask, every
from service.numerics.logs import LOG_2PI

# A correlation matrix whose eigenvalues differ by more than this factor is singular up to rounding.
LARGEST_CONDITION = 1e12


class Scatter(NamedTuple):
    """The sufficient statistics of a batch of samples of rows."""

    mean: Array  # (batch, d)
    covariance: Array  # (batch, d, d), with the divisor n

    def about(self, centre: Array) -> Array:
        """The mean product of the deviations from another centre."""
        return self.covariance + outer(self.mean - centre)


@remembered
def scatter_of(values: Values) -> Scatter:
    """By two passes; the second also removes the mean's rounding."""
    weights = np.ones(values.x.shape[:2]) if values.weights is None else values.weights
    shares = (weights / values.n[:, None])[:, None, :]
    mean = shares @ values.x
    deviations = values.x - mean
    rounding = shares @ deviations
    deviations -= rounding
    deviations *= np.sqrt(shares.mT)
    return Scatter((mean + rounding)[:, 0], deviations.mT @ deviations)


def outer(vector: Array) -> Array:
    return vector[..., :, None] * vector[..., None, :]


def variances(covariance: Array) -> Array:
    return covariance.diagonal(0, -2, -1)


def diagonal_matrix(vector: Array) -> Array:
    return np.where(np.eye(vector.shape[-1], dtype=bool), vector[..., None], 0)


def standardise(covariance: Array) -> tuple[Array, Array]:
    """The standard deviations and the correlation matrix."""
    sd = np.sqrt(variances(covariance))
    return sd, covariance / outer(sd)


def has_full_rank(
    covariance: Array, noise: Array | float = 0.0, condition: float = LARGEST_CONDITION
) -> Mask:
    """Whether there is spread in every direction, beyond an sd of `noise` in each column."""
    sd, correlation = standardise(covariance)
    finite, correlation = _finite(correlation - diagonal_matrix((noise / sd) ** 2))
    eigenvalues = np.linalg.eigvalsh(correlation)
    return finite & (eigenvalues[..., 0] * condition > np.abs(eigenvalues[..., -1]))


class Factors(NamedTuple):
    """A covariance as D V Λ Vᵀ D, with the sds in D. All that follows is NaN if it is invalid."""

    sd: Array
    eigenvalues: Array
    eigenvectors: Array

    @classmethod
    def of(cls, covariance: Array) -> "Factors":
        sd, correlation = standardise(covariance)
        finite, correlation = _finite(correlation)
        eigenvalues, eigenvectors = np.linalg.eigh(correlation)
        return cls(sd, np.where(finite[..., None], eigenvalues, np.nan), eigenvectors)

    @property
    def whitening(self) -> Array:
        """W with W Σ Wᵀ = I."""
        scales = np.sqrt(self.eigenvalues)[..., :, None] * self.sd[..., None, :]
        return self.eigenvectors.mT / scales

    @property
    def root(self) -> Array:
        """A with A Aᵀ = Σ."""
        scales = self.sd[..., :, None] * np.sqrt(self.eigenvalues)[..., None, :]
        return self.eigenvectors * scales

    def log_density(self, squared_distance: Array) -> Array:
        """The normal log-density at a squared Mahalanobis distance."""
        constant = (LOG_2PI + 2 * np.log(self.sd) + np.log(self.eigenvalues)).sum(axis=-1)
        return -0.5 * (squared_distance + constant)

    def squared_distance(self, deviations: Array) -> Array:
        z = transform(self.whitening, deviations)
        return np.einsum("...i,...i->...", z, z)


def transform(matrix: Array, vectors: Array) -> Array:
    """matrix × vector, broadcast; as one matrix product where the vectors share their matrix."""
    if matrix.ndim == 2 or matrix.shape[-3] == 1:
        shared = matrix if matrix.ndim == 2 else matrix[..., 0, :, :]
        return vectors @ shared.mT
    return np.einsum("...ij,...j->...i", matrix, vectors)


def _finite(matrices: Array) -> tuple[Array, Array]:
    """Which are finite, and the matrices with I for the others, which would fail a whole batch."""
    finite = np.asarray(np.isfinite(matrices).all(axis=(-2, -1)))
    if every(finite):
        return finite, matrices
    return finite, np.where(finite[..., None, None], matrices, np.eye(matrices.shape[-1]))
