"""Every family that SciPy can fit, small and large: none may be slower than the baseline."""

from benchmarks.fit import race_fits, sample
from benchmarks.harness import Table
from benchmarks.scipy_peer import PEERS, baseline

__all__ = ["baseline", "run"]


def run(bench):
    for n in (100, 100_000):
        table = Table(f"Every family at n = {n:,} (`include: []`) against SciPy, over HTTP")
        for family, peer in PEERS.items():
            observations = {"data": sample(family, n), **peer.constants}
            race_fits(bench, table, family, family, observations, 1, include=[])
