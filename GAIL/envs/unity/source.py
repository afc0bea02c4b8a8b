"""`unity:PATH` and `unity:editor`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from GAIL.envs.builds import find_build
from GAIL.envs.interface import Env
from GAIL.envs.scenes import OneAgent
from GAIL.envs.source import EnvSource, Opening
from GAIL.envs.unity.options import UnityOptions
from GAIL.envs.unity.player import Player
from GAIL.envs.unity.scene import UnityScene
from GAIL.errors import InputError

EDITOR = "unity:editor"


@dataclass(frozen=True)
class UnitySource(EnvSource):
    build: Path | None

    @classmethod
    def find(cls, env: Any, kwargs: dict[str, Any]) -> Self | None:
        if not (isinstance(env, str) and env.startswith("unity:")):
            return None
        if others := UnityOptions.of(kwargs).others:
            kwargs |= {"others": {name: str(Path(run).resolve()) for name, run in others.items()}}
        path = Path(env.removeprefix("unity:"))
        if not (build := None if env == EDITOR else find_build(path)) and env != EDITOR:
            raise InputError(
                f"There is no Unity build at {path}. Give the executable that File > Build made, "
                "as unity:PATH, or use unity:editor."
            )
        return cls(env, kwargs, build)

    def open_as(self, count: int, how: Opening) -> Env:
        if given := self.adapters.adapters():
            raise InputError(
                f"--{next(iter(given))} is for envs that are written in Python. For a Unity scene, "
                "docs/unity.md lists the --env-kwargs, such as behavior and others."
            )
        options = UnityOptions.of(self.kwargs)
        player = Player(self.build, options, how.seed, how.watched)
        try:
            scene = UnityScene(player, options, how.seed, how.max_steps)
        except BaseException:
            player.close()
            raise
        return OneAgent(scene) if how.watched else scene

    def why_not_in_workers(self) -> str | None:
        if self.build and "port" not in self.kwargs:
            return None
        return "Workers need a Unity build, not the Editor, and each takes a free port."
