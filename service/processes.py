"""What every child process that computes does first."""

import multiprocessing
import os
import resource
import signal
import sys
import threading

from service.settings import MEBIBYTE


def confine(niceness: int, memory_mb: int) -> None:
    """Lowers this process's priority, bounds its memory, and has it die with its parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole process group
    os.nice(niceness)
    memory = memory_mb * MEBIBYTE
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and (soft == resource.RLIM_INFINITY or memory < soft):
        resource.setrlimit(resource.RLIMIT_DATA, (memory, hard))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a core dump would store observations
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)
