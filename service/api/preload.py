"""Imported by the process that workers fork from, so that each starts with everything loaded."""

import gc

from service.api import worker  # noqa: F401
from service.operations.dispatch import OPERATIONS, function_named

for operation in OPERATIONS.values():
    # Polars starts threads, which do not survive a fork, so each worker loads it for itself.
    if operation.request is not None:
        operation.request.model_rebuild()
        function_named(operation.function)

gc.freeze()  # the collector would touch, and so copy, the memory that workers share
