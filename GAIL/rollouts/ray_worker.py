"""Runs a Worker as a Ray actor, with the user's own modules."""

import dataclasses
import os
import pickle
import site
import sys
import sysconfig
import tempfile
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
import ray

from GAIL.envs.source import EnvSource
from GAIL.errors import WorkerLostError
from GAIL.rollouts.handles import CLOSING_SECONDS, Host
from GAIL.rollouts.worker import Assignment

Modules = dict[str, tuple[str, bytes]]
"""Source files by their path from an import folder, each with that folder and its text."""


def ray_starter(source: EnvSource, cpus: float) -> Callable[[Assignment], "RayWorker"]:
    """Return what starts a worker. Later ones get the same code, whatever is edited meanwhile."""
    source = source.for_another_machine()
    modules = _own_modules()
    return lambda part: RayWorker(dataclasses.replace(part, source=source), modules, cpus)


class RayWorker:
    """The trainer's end."""

    def __init__(self, assignment: Assignment, modules: Modules, cpus: float) -> None:
        actor: Any = ray.remote(num_cpus=cpus, scheduling_strategy="SPREAD")(_RayHost)
        self._actor = actor.remote(cloudpickle.dumps(assignment), modules, os.getcwd())
        self._closed: Future[Any] | None = None

    def call(self, method: str, *arguments: Any) -> Future[Any]:
        answer: Future[Any] = Future()

        def settle(theirs: Future[bytes]) -> None:
            if error := theirs.exception():
                answer.set_result(
                    WorkerLostError(f"Its process or node is gone ({type(error).__name__}).")
                )
            else:
                answer.set_result(pickle.loads(theirs.result()))

        self._actor.call.remote(method, *arguments).future().add_done_callback(settle)
        return answer

    def stop(self) -> None:
        self._closed = self._closed or self.call("close")

    def close(self) -> None:
        self.stop()
        assert self._closed
        wait([self._closed], CLOSING_SECONDS)
        ray.kill(self._actor)


class _RayHost:
    def __init__(self, payload: bytes, modules: Modules, working_folder: str) -> None:
        with suppress(OSError):  # Another machine may not have it.
            os.chdir(working_folder)
        self._folder = tempfile.TemporaryDirectory()
        for name, (origin, text) in modules.items():
            copy = Path(self._folder.name, name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(text)
            # Where this node has the very file, it is used, as it may have data beside it.
            if origin not in sys.path and _read(Path(origin, name)) == text:
                sys.path.append(origin)
        sys.path.append(self._folder.name)
        self._host = Host(payload)

    def call(self, method: str, *arguments: Any) -> bytes:
        answer = self._host.call(method, *arguments)
        if method == "close":
            self._folder.cleanup()
        return pickle.dumps(answer, pickle.HIGHEST_PROTOCOL)  # Ray's own arrays are read-only.


def _own_modules() -> Modules:
    """Return the imported source files that are not installed."""
    installed = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())
    inside = tuple(os.path.join(folder, "") for folder in installed)
    modules = {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        ours = name.partition(".")[0] in ("GAIL", "__main__")
        if isinstance(file, str) and file.endswith(".py") and not (ours or file.startswith(inside)):
            path = name.replace(".", "/") + (
                "/__init__.py" if file.endswith("__init__.py") else ".py"
            )
            if (text := _read(Path(file))) is not None:
                modules[path] = str(Path(file).parents[path.count("/")]), text
    return modules


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
