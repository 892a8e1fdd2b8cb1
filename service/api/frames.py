"""How the server and its workers talk.

A frame is the lengths of a head and a body, the pickled head, and the raw body. The head is a
Call on the way in, and a media type or a Refusal on the way out.
"""

import pickle
import struct
from typing import Any, NamedTuple

LENGTHS = struct.Struct("!IQ")


class FrameStart(NamedTuple):
    head: Any
    size: int
    body_size: int


def frame_start(head: object, body_size: int) -> bytes:
    """All of a frame but its body."""
    pickled = pickle.dumps(head)
    return LENGTHS.pack(len(pickled), body_size) + pickled


def read_frame_start(data: bytes) -> FrameStart | None:
    """What `data` begins with, or None until all of that has arrived."""
    if len(data) < LENGTHS.size:
        return None
    head_size, body_size = LENGTHS.unpack_from(data)
    size = LENGTHS.size + head_size
    if len(data) < size:
        return None
    return FrameStart(pickle.loads(data[LENGTHS.size : size]), size, body_size)
