"""Runs a Worker in a process of its own.

The process is a fresh interpreter that talks over its standard streams. Unlike `multiprocessing`,
that never imports the user's script again, so scripts need no `__main__` guard.
"""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, Any

import cloudpickle

from GAIL.acting.worker import Assignment, Worker
from GAIL.errors import GailError, RunError, describe

_BOOT = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    "sys.path[:] = pickle.load(sys.stdin.buffer); "
    "from GAIL.acting.worker_process import serve; serve()"
)
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_CLOSING_SECONDS = 5.0


class WorkerLostError(RunError):
    """The process died, or stopped answering."""


class WorkerProcess:
    """The trainer's end. `send` calls one of the Worker's methods, and `receive` waits for it."""

    def __init__(self, assignment: Assignment) -> None:
        payload = cloudpickle.dumps(assignment)
        self._process = subprocess.Popen(
            [sys.executable, "-c", _BOOT],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=_ONE_THREAD | dict(os.environ),
        )
        self._answers: queue.SimpleQueue[Any] = queue.SimpleQueue()
        reader = (self._process.stdout, self._answers)
        threading.Thread(target=_read_into, args=reader, daemon=True).start()
        self._write(sys.path)
        self._write(payload)

    def send(self, method: str, *arguments: Any) -> None:
        self._write((method, arguments))

    def receive(self) -> Any:
        while True:
            with suppress(queue.Empty):  # On Windows, only a timed wait lets Ctrl-C through.
                answer = self._answers.get(timeout=0.5)
                break
        if answer is None:
            self.close()
            raise WorkerLostError(f"its process ended with code {self._process.returncode}")
        if isinstance(answer, GailError):
            raise answer
        return answer

    def stop(self) -> None:
        """Ask the process to close its envs and exit, without waiting."""
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def close(self) -> None:
        self.stop()
        try:
            self._process.wait(_CLOSING_SECONDS + 1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _write(self, message: Any) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # `receive` reports a dead process.
            pickle.dump(message, self._process.stdin, pickle.HIGHEST_PROTOCOL)
            self._process.stdin.flush()


def serve() -> None:
    """The worker's end. It exits when the trainer's end closes, however that came about."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What an env prints must not mix with the answers.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        _read_into(sys.stdin.buffer, requests)
        # If this thread is still here, the env is stuck. Ask first, so that it can clean up.
        time.sleep(1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_CLOSING_SECONDS - 1)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    worker = _attempt(lambda: Worker(pickle.loads(requests.get())))
    try:
        while request := requests.get():
            method, arguments = request
            answer = worker
            if isinstance(worker, Worker):
                answer = _attempt(getattr(worker, method), *arguments)
            pickle.dump(answer, answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if isinstance(worker, Worker):
            _attempt(worker.close)
        sys.stdout.flush()
        os._exit(0 if sys.exception() is None else 1)


def _attempt(function: Any, *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except GailError as error:
        return error
    except Exception as error:
        return RunError(f"A worker failed with {describe(error)}. Try --workers 0 to see where.")


def _read_into(stream: IO[bytes], messages: queue.SimpleQueue[Any]) -> None:
    """Pass on each message, and then None."""
    try:
        with stream, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                messages.put(pickle.load(stream))
    finally:
        messages.put(None)
