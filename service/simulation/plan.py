"""How a study is cut up. The cuts depend on the study alone, so its result does not depend on who
runs which piece.

A *block* is drawn from one seed and fitted as one batch. A *chunk* is a task for one process.
A *part* is a run of chunks whose summary is stored, and the most that a crash can cost.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from service.numerics.lazy import lazy
from service.simulation.cost import cost_of
from service.simulation.replication import pilot_size
from service.simulation.study import Span, Study
from service.simulation.summary import Summary, merged

# In estimated processor time, as is all below. Sharing out less would take longer than running it.
_SMALL_STUDY_SECONDS = 3.0
_SHORTEST_CHUNK, _LONGEST_CHUNK = 0.02, 0.2
_SHORTEST_PART, _LONGEST_PART = 0.4, 5.0
_PARTS_WANTED = 50
_PILOT_RUNS = 2  # each process runs the pilot for itself
_CHUNKS_WANTED = 8  # in a part, to keep a worker's processes busy


class Plan:
    def __init__(self, study: Study) -> None:
        self.study = study
        cost = cost_of(study)
        self._costs = {n: cost.seconds(n) for n in study.sample_sizes}
        self.seconds = study.replications * sum(self._costs.values())
        if study.wants_histograms:
            pilots = (pilot_size(study, n) * cost for n, cost in self._costs.items())
            self.seconds += _PILOT_RUNS * sum(pilots)
        self.is_small = self.seconds <= _SMALL_STUDY_SECONDS

    @lazy
    def parts(self) -> list[Span]:
        wholes = (Span(n, 0, self.study.replications) for n in self.study.sample_sizes)
        return [part for whole in wholes for part in whole.cut(self._part_size(whole.n))]

    def chunks(self, part: Span) -> list[Span]:
        return part.cut(self._chunk_size(part.n))

    def all_chunks(self) -> Iterator[Span]:
        return (chunk for part in self.parts for chunk in self.chunks(part))

    def by_part(self, summaries: Iterator[Summary]) -> Iterator[Summary]:
        """The summary of each part, from those of `all_chunks`."""
        return (merged(islice(summaries, len(self.chunks(part)))) for part in self.parts)

    def by_size(self, summaries: Iterator[Summary]) -> list[Summary]:
        """The summary of each sample size, from those of the parts."""
        counts = Counter(part.n for part in self.parts)
        return [merged(islice(summaries, count)) for count in counts.values()]

    def _chunk_size(self, n: int) -> int:
        block, cost = self.study.block_size(n), self._costs[n]
        if block * cost > _LONGEST_CHUNK:
            return max(1, int(_LONGEST_CHUNK / cost))
        return block * max(1, round(_SHORTEST_CHUNK / (block * cost)))

    def _part_size(self, n: int) -> int:
        chunk = self._chunk_size(n)
        chunk_seconds = chunk * self._costs[n]
        wanted = max(self.seconds / _PARTS_WANTED, _CHUNKS_WANTED * chunk_seconds, _SHORTEST_PART)
        return chunk * max(1, round(min(wanted, _LONGEST_PART) / chunk_seconds))
