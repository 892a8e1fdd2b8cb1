"""How the service's processes use the machine: their priority, memory and lifetime."""

import ctypes
import multiprocessing
import os
import resource
import signal
import sys
import threading

from service.settings import MEBIBYTE

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
_KEPT_BY_A_CHILD = 512 * MEBIBYTE


def confine(niceness: int, memory_mb: int) -> None:
    """Lowers this process's priority, bounds its memory, and has it die with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    os.nice(niceness)
    memory = memory_mb * MEBIBYTE
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and (soft == resource.RLIM_INFINITY or memory < soft):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would store observations
    reuse_freed_memory(_KEPT_BY_A_CHILD)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def reuse_freed_memory(most_bytes: int) -> None:
    """Has glibc keep large blocks. Faulting in fresh pages is half the cost of a large request."""
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_TRIM_THRESHOLD, most_bytes)
        mallopt(_M_MMAP_THRESHOLD, most_bytes // 2)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
