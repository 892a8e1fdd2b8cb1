"""Logs as one JSON object a line, on standard error."""

import logging
import sys
import traceback

import orjson
import structlog
from structlog.processors import JSONRenderer, TimeStamper, add_log_level, format_exc_info


def configure_logs(level: str) -> None:
    """Send structlog's records, and those of libraries, to standard error."""
    stamp = TimeStamper(fmt="iso", key="time")
    structlog.configure(
        processors=[add_log_level, stamp, format_exc_info, JSONRenderer(orjson.dumps)],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=structlog.BytesLoggerFactory(sys.stderr.buffer),
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processor=JSONRenderer(), foreign_pre_chain=[add_log_level, stamp, format_exc_info]
        )
    )
    logging.basicConfig(handlers=[handler], level=level.upper(), force=True)
    # It quotes bytes of a malformed upload, and observations never reach the logs.
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)


def trace_of(error: BaseException) -> str:
    """Where an error arose and its type. Its message is left out, as it may quote observations."""
    return "".join(traceback.format_tb(error.__traceback__)) + type(error).__name__
