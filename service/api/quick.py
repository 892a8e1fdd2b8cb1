"""Tries a short request on the event loop, where most end sooner than a trip to a worker would.

No rule can tell from a request how long its search will be, so a timer cuts the attempt short. The
operations change nothing outside themselves, and can be dropped at any point. For a while after
that, requests that differ only in their numbers go straight to a worker.
"""

import contextvars
import signal
from contextlib import suppress
from time import monotonic
from types import FrameType

from service.operations.dispatch import OPERATIONS, Answer, Call, answer

_PATIENCE_SECONDS = 0.008
_MEMORY_SECONDS = 2
_NUMERALS = b"0123456789.,+-e[] "
_USUALLY_QUICK = frozenset(("fit", "score"))


class _TooSlow(BaseException):
    """Not an Exception, so that no handler in an operation takes it."""


class QuickLane:
    """Must be made and used in the main thread, which is where signals are handled."""

    def __init__(self) -> None:
        self._is_trying = self._gave_up = False
        self._slow_kinds: set[int] = set()
        self._forget_at = 0.0
        signal.signal(signal.SIGALRM, self._give_up)
        for operation in _USUALLY_QUICK:  # or loading would be cut short, time after time
            OPERATIONS[operation].load()

    def attempt(self, call: Call, body: bytes) -> Answer | None:
        """None if the call needs a worker."""
        if call.operation not in _USUALLY_QUICK:
            return None
        if self._slow_kinds and monotonic() > self._forget_at:
            self._slow_kinds.clear()
        if self._slow_kinds and _kind(call, body) in self._slow_kinds:
            return None
        if (found := self._in_time(call, body)) is None:
            if not self._slow_kinds:
                self._forget_at = monotonic() + _MEMORY_SECONDS
            self._slow_kinds.add(_kind(call, body))
        return found

    def _in_time(self, call: Call, body: bytes) -> Answer | None:
        """Nothing from an interrupted attempt is used, since compiled code may have turned the
        interruption into another error, or swallowed it.
        """
        self._gave_up = False
        try:
            with suppress(_TooSlow):
                found = self._timed(call, body)
        except Exception:
            if not self._gave_up:
                raise
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
        return None if self._gave_up else found

    def _timed(self, call: Call, body: bytes) -> Answer:
        try:
            self._is_trying = True
            signal.setitimer(signal.ITIMER_REAL, _PATIENCE_SECONDS, _PATIENCE_SECONDS)
            # NumPy keeps its error state in the context, which may be left half restored.
            return contextvars.copy_context().run(answer, call, body)
        finally:
            self._is_trying = False

    def _give_up(self, number: int, frame: FrameType | None) -> None:
        if self._is_trying:
            self._gave_up = True
            raise _TooSlow


def _kind(call: Call, body: bytes) -> int:
    return hash((call, len(body).bit_length(), body.translate(None, _NUMERALS)))
