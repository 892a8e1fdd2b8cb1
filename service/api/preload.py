"""Imported by the process that workers fork from, so that each starts with everything loaded."""

import gc

from service.api import worker  # noqa: F401
from service.operations.dispatch import OPERATIONS

for operation in OPERATIONS.values():
    # Polars starts threads, which do not survive a fork, so each worker loads it for itself.
    if operation.request is not None:
        operation.load()

gc.freeze()  # the collector would touch, and so copy, the memory that workers share
