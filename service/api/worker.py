"""A process that answers calls one at a time."""

import pickle
import signal
import socket

from service.api.frames import LENGTHS, frame_start
from service.api.refusals import InternalError
from service.errors import Refusal, TooLarge
from service.logs import configure_logs, trace_of
from service.operations.dispatch import Call, answer
from service.processes import confine
from service.settings import MEBIBYTE, Settings


def out_of_memory() -> Refusal:
    return TooLarge(
        "The request could not be worked out within the memory that one is allowed. "
        "Send less data or ask for less; if it is a small file, check that it is not damaged."
    )


def answer_calls(channel: socket.socket, settings: Settings, niceness: int) -> None:
    """Answer frames from `channel` until it closes."""
    confine(niceness, settings.compute_memory_mb)
    # A signal to the whole process group must leave the server to drain its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    configure_logs(settings.log_level)
    with channel, channel.makefile("rb") as incoming:
        while lengths := incoming.read(LENGTHS.size):
            head_size, body_size = LENGTHS.unpack(lengths)
            call = pickle.loads(incoming.read(head_size))
            _reply(channel, *_outcome(call, incoming.read(body_size)))


def _outcome(call: Call, body: bytes) -> tuple[str | Refusal, bytes]:
    try:
        result = answer(call, body)
    except Refusal as refusal:
        return refusal, b""
    except MemoryError:
        return out_of_memory(), b""
    except Exception as error:
        return InternalError(trace_of(error)), b""
    return result.media_type, result.body


def _reply(channel: socket.socket, head: str | Refusal, body: bytes) -> None:
    start = frame_start(head, len(body))
    # One write for a short answer, so that the server wakes once.
    for piece in [start + body] if len(body) < MEBIBYTE else [start, body]:
        channel.sendall(piece)
