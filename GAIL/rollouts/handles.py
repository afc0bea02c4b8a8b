"""Calls a Worker, in this process or in one of its own, which talks over pipes."""

import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import IO, Any, Protocol

import cloudpickle

from GAIL.envs.interface import Env
from GAIL.errors import GailError, RunError, WorkerLostError, describe
from GAIL.processes import start_python
from GAIL.rollouts.worker import Assignment, Worker

CLOSING_SECONDS = 5.0
"""What a worker gets to close its envs, before it is killed."""


class Handle(Protocol):
    def call(self, method: str, *arguments: Any) -> Future[Any]:
        """Call a Worker's method. Calls are answered in order, and a failure with its error."""
        ...

    def stop(self) -> None:
        """Ask it to close its envs, without waiting."""
        ...

    def close(self) -> None: ...


class InProcess:
    """A Worker in the trainer's own process, whose errors are simply raised."""

    def __init__(self, assignment: Assignment, env: Env | None = None) -> None:
        self._worker = Worker(assignment, env, alone=False)

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        answer.set_result(getattr(self._worker, method)(*arguments))
        return answer

    def stop(self) -> None:
        pass

    def close(self) -> None:
        self._worker.close()


class Host:
    """The far end, in a worker's own process. It returns errors, for the trainer to raise."""

    def __init__(self, pickled_assignment: bytes) -> None:
        self._worker = _attempt(lambda: Worker(pickle.loads(pickled_assignment)))

    def call(self, method: str, *arguments: Any) -> Any:
        if isinstance(self._worker, GailError):
            return self._worker
        return _attempt(lambda: getattr(self._worker, method)(*arguments))


def _attempt(function: Callable[[], Any]) -> Any:
    try:
        return function()
    except GailError as error:
        return error
    except Exception as error:
        return RunError(f"A worker failed with {describe(error)}. Try --workers 0 to see where.")


_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class WorkerProcess:
    """The trainer's end."""

    def __init__(self, assignment: Assignment) -> None:
        payload = cloudpickle.dumps(assignment)
        self._process = start_python(f"{__name__}:serve", _ONE_THREAD)
        self._waiting: deque[Future[Any]] = deque()
        self._lock = threading.Lock()
        self._lost: WorkerLostError | None = None
        # A busy worker does not read, and a full pipe must not hold the trainer up.
        self._outbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._outbox.put(payload)
        for job in (self._write, self._read):
            threading.Thread(target=job, daemon=True).start()

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        answer: Future[Any] = Future()
        with self._lock:
            if self._lost:
                answer.set_result(self._lost)
            else:
                self._waiting.append(answer)
                self._outbox.put((method, *arguments))
        return answer

    def stop(self) -> None:
        self._outbox.put(None)

    def close(self) -> None:
        self.stop()
        try:
            self._process.wait(CLOSING_SECONDS + 1)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:  # `_read` reports a dead process.
            while (message := self._outbox.get()) is not None:
                pickle.dump(message, stream, pickle.HIGHEST_PROTOCOL)
                stream.flush()

    def _read(self) -> None:
        assert self._process.stdout
        try:
            for answer in _messages(self._process.stdout):
                self._waiting.popleft().set_result(answer)
        finally:
            self.close()
            with self._lock:
                self._lost = WorkerLostError(
                    f"Its process ended with code {self._process.returncode}."
                )
                while self._waiting:
                    self._waiting.popleft().set_result(self._lost)


def serve(stream: IO[bytes]) -> None:
    """The worker's end. It exits when the trainer's end closes, however that came about."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What an env prints must not mix with the answers.
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def listen() -> None:
        for request in _messages(stream):
            requests.put(request)
        requests.put(None)
        # If this thread is still here, the env is stuck. Ask first, so that it can clean up.
        time.sleep(1)
        signal.raise_signal(signal.SIGTERM)
        time.sleep(CLOSING_SECONDS - 1)
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    host = Host(requests.get() or b"")
    try:
        while request := requests.get():
            pickle.dump(host.call(*request), answers, pickle.HIGHEST_PROTOCOL)
            answers.flush()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        host.call("close")
        sys.stdout.flush()
        os._exit(0 if sys.exception() is None else 1)


def _messages(stream: IO[bytes]) -> Iterator[Any]:
    with stream, suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            yield pickle.load(stream)
