"""A rough model of the processor time that a study takes."""

from service.simulation.study import Study


def replication_seconds(study: Study, n: int) -> float:
    return 1e-7 * n * study.width
