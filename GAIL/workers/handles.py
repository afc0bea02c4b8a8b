"""The two ends of a call to a Worker, wherever it runs."""

import pickle
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

from GAIL.envs.interface import Env
from GAIL.errors import GailError, RunError, describe
from GAIL.workers.worker import Assignment, Worker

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
