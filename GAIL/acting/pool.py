"""Spreads a round over the workers, and replaces one that dies."""

import dataclasses
import itertools
import logging
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, Self

from GAIL.acting.collector import Episode
from GAIL.acting.worker import Assignment, Worker
from GAIL.acting.worker_process import WorkerLostError, WorkerProcess
from GAIL.data.memory import GAILMem
from GAIL.envs.interface import Env, Share
from GAIL.envs.source import EnvSource
from GAIL.errors import RunError
from GAIL.runs.policy_file import PolicyData

log = logging.getLogger(__name__)

MAX_DEATHS_IN_A_ROW = 3


class Handle(Protocol):
    """A Worker, wherever it runs."""

    def send(self, method: str, *arguments: Any) -> None: ...
    def receive(self) -> Any: ...
    def stop(self) -> None: ...
    def close(self) -> None: ...


class InProcess:
    """A Worker in the trainer's own process."""

    def __init__(self, assignment: Assignment, env: Env | None = None) -> None:
        self._worker = Worker(assignment, env)

    def send(self, method: str, *arguments: Any) -> None:
        self._call = method, arguments

    def receive(self) -> Any:
        method, arguments = self._call
        return getattr(self._worker, method)(*arguments)

    def stop(self) -> None:
        pass

    def close(self) -> None:
        self._worker.close()


class WorkerPool:
    """`envs` copies of an env, over `workers` processes, or for 0 in this one, maybe `opened`."""

    def __init__(
        self,
        source: EnvSource,
        envs: int,
        workers: int,
        seed: tuple[int, ...],
        native: bool = False,
        opened: Env | None = None,
    ) -> None:
        count = max(1, min(workers, envs))
        bounds = [envs * i // count for i in range(count + 1)]
        self._assignments = [
            Assignment(source, Share(first, end - first, envs), seed, native)
            for first, end in itertools.pairwise(bounds)
        ]
        self._start: Callable[[Assignment], Handle] = (
            WorkerProcess if workers else partial(InProcess, env=opened)
        )
        self._handles: list[Handle] = [self._start(assignment) for assignment in self._assignments]

    def collect(
        self, policy: PolicyData, steps: int, version: int
    ) -> tuple[GAILMem, list[Episode]]:
        """Return exactly `steps` rows, ordered by agent, and the episodes that ended in them."""
        answers = self._call("collect", [(policy, steps, version)] * len(self._handles))
        episodes = [episode for _, ended in answers for episode in ended]
        return GAILMem.join([rows for rows, _ in answers]), episodes

    def evaluate(self, policy: PolicyData, episodes: int, max_steps: int) -> list[Episode]:
        """Play deterministic episodes, from the same seeds each time."""
        bounds = [episodes * i // len(self._handles) for i in range(len(self._handles) + 1)]
        shares = [(policy, range(*pair), max_steps) for pair in itertools.pairwise(bounds)]
        return [episode for answer in self._call("evaluate", shares) for episode in answer]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for handle in self._handles:
            handle.stop()
        for handle in self._handles:
            handle.close()

    def _call(self, method: str, arguments: list[tuple[Any, ...]]) -> list[Any]:
        for handle, its_own in zip(self._handles, arguments, strict=True):
            handle.send(method, *its_own)
        return [self._answer(i, method, its_own) for i, its_own in enumerate(arguments)]

    def _answer(self, i: int, method: str, arguments: tuple[Any, ...]) -> Any:
        deaths = 0
        while True:
            deaths += 1
            try:
                return self._handles[i].receive()
            except WorkerLostError as error:
                if deaths == MAX_DEATHS_IN_A_ROW:
                    raise RunError(
                        f"Worker {i} died {deaths} times in a row: {error}. The env may crash or "
                        "run out of memory. Try --workers 0 to see it fail, or fewer --envs."
                    ) from error
                log.warning("Worker %d died: %s. Starting another in its place.", i, error)
            # New seeds, or it would replay the run's first episodes, and perhaps the crash.
            lost = self._assignments[i]
            self._assignments[i] = dataclasses.replace(lost, seed=(*lost.seed, i + 1))
            self._handles[i] = self._start(self._assignments[i])
            self._handles[i].send(method, *arguments)
