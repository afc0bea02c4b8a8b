"""Child processes, which leave Ctrl-C to their parent."""

import os
import pickle
import subprocess
import sys
from typing import Any

OWN_GROUP: dict[str, Any] = {
    "start_new_session": True,
    "creationflags": getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
}
"""For `Popen`. Ctrl-C goes to a whole group, and would end a child before the run has saved."""

# Requests move off standard input. An env's own child processes would read it, and on Windows a
# library that is loading hangs while a thread waits on it (numpy 24290).
_BOOT = """
import os, pickle, pkgutil, signal, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)
requests = os.fdopen(os.dup(0), "rb")
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
sys.path[:] = pickle.load(requests)
pkgutil.resolve_name(sys.argv[1])(requests)
"""


def start_python(function: str, variables: dict[str, str]) -> "subprocess.Popen[bytes]":
    """Call `module:function` in a fresh interpreter, with the stream that `stdin` writes to.

    Unlike `multiprocessing`, that never imports the user's script again, so scripts need no
    `__main__` guard. The user's own environment wins over `variables`.
    """
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOT, function],  # -P: no imports from the working folder.
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=variables | dict(os.environ),
        **OWN_GROUP,
    )
    assert process.stdin
    pickle.dump(sys.path, process.stdin)
    return process


def usable_cores() -> list[int]:
    if hasattr(os, "sched_getaffinity"):
        return sorted(os.sched_getaffinity(0))
    return list(range(os.cpu_count() or 1))
