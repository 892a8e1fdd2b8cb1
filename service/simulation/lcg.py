"""The textbook stream: x ← (1664525 x + 1013904223) mod 2³², and normals by Box–Muller."""

import numpy as np

from service.numerics.arrays import Array

_MULTIPLIER, _INCREMENT, _MODULUS = 1664525, 1013904223, 2**32
# Each draw takes two steps, and after 2³² steps the stream repeats.
DISTINCT_DRAWS = _MODULUS // 2


def standard_normals(seed: int, start: int, count: int) -> Array:
    """The draws from position `start` on, without those before it."""
    uniforms = _states(_skip(seed, 2 * start), 2 * count) / _MODULUS
    radii = np.sqrt(-2 * np.log(np.maximum(uniforms[::2], 1e-12)))
    return np.asarray(radii * np.cos(2 * np.pi * uniforms[1::2]))


def _skip(state: int, steps: int) -> int:
    """aᵏ x + c (aᵏ − 1)/(a − 1). The wider modulus keeps the division exact."""
    power = pow(_MULTIPLIER, steps, (_MULTIPLIER - 1) * _MODULUS)
    return (power * state + _INCREMENT * ((power - 1) // (_MULTIPLIER - 1))) % _MODULUS


def _states(state: int, count: int) -> Array:
    """The next states. Their differences are powers of a times the first, and uint32 wraps."""
    factors = np.full(count, _MULTIPLIER, dtype=np.uint32)
    factors[0] = (_skip(state, 1) - state) % _MODULUS
    differences = np.cumprod(factors, dtype=np.uint32)
    return np.cumsum(differences, dtype=np.uint32) + np.uint32(state)
