"""`unity:PATH` and `unity:editor`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from GAIL.envs.gym import GymEnv
from GAIL.envs.interface import Env, Share
from GAIL.envs.one_agent import OneAgent
from GAIL.envs.unity.options import UnityOptions
from GAIL.envs.unity.player import Player, find_build
from GAIL.envs.unity.scene import UnityScene
from GAIL.errors import InputError

EDITOR = "unity:editor"


@dataclass(frozen=True)
class UnitySource:
    name: str | None
    kwargs: dict[str, Any]
    build: Path | None

    @classmethod
    def named(cls, name: str, kwargs: dict[str, Any]) -> "UnitySource":
        options = UnityOptions.of(kwargs)
        if options.others:
            kwargs = kwargs | {
                "others": {k: str(Path(v).resolve()) for k, v in options.others.items()}
            }
        path = Path(name.removeprefix("unity:"))
        return cls(name, kwargs, None if name == EDITOR else find_build(path))

    def open(
        self,
        count: int = 1,
        *,
        seed: int = 0,
        share: Share | None = None,
        max_steps: int | None = None,
        replayable: bool = False,
        watched: bool = False,
    ) -> Env:
        """Start one scene, whatever the `count`: it has its own agents."""
        options = UnityOptions.of(self.kwargs)
        player = Player(self.build, options, seed, watched)
        try:
            scene = UnityScene(player, options, seed, max_steps)
        except BaseException:
            player.close()
            raise
        return OneAgent(scene) if watched else scene

    def make(self, render_mode: str | None = None) -> GymEnv:
        raise InputError(f"{self} cannot run an episode again, as Unity has no seed for each one.")

    def __str__(self) -> str:
        return str(self.name)
