"""`godot:PATH` and `godot:editor`."""

import dataclasses
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from GAIL.data.episodes import Episodes
from GAIL.envs.builds import find_build
from GAIL.envs.godot import messages
from GAIL.envs.godot.game import Game
from GAIL.envs.godot.options import GodotOptions
from GAIL.envs.godot.recordings import as_the_game_has_them, check_pace
from GAIL.envs.godot.scene import GodotScene
from GAIL.envs.interface import Env
from GAIL.envs.scenes import OneAgent
from GAIL.envs.source import EnvSource, Opening
from GAIL.errors import InputError

EDITOR = "godot:editor"
_GODOT_3 = ("godot3-server", "godot3")
_GODOT_4 = ("godot", "godot4")


@dataclass(frozen=True)
class GodotSource(EnvSource):
    command: tuple[str, ...]
    """Empty for the editor."""

    @classmethod
    def find(cls, env: Any, kwargs: dict[str, Any]) -> Self | None:
        if not (isinstance(env, str) and env.startswith("godot:")):
            return None
        options = GodotOptions.of(kwargs)
        path = Path(env.removeprefix("godot:"))
        return cls(env, kwargs, () if env == EDITOR else _command(path, options.engine))

    def open_as(self, count: int, how: Opening) -> Env:
        if given := self.adapters.adapters().keys() - {"ignore"}:
            raise InputError(
                f"--{min(given)} is for envs that are written in Python. For a Godot game, "
                "docs/godot.md lists the --env-kwargs."
            )
        options = GodotOptions.of(self.kwargs)
        name = str(self).removeprefix("godot:") if self.command else "The Godot editor"
        game = Game(name, self.command, options, how.seed, how.watched)
        try:
            if self._must_draw(game, options, how):
                game.close()
                options = dataclasses.replace(options, no_graphics=False)
                game = Game(name, self.command, options, how.seed, how.watched)
            scene = GodotScene(game, options, self.adapters.ignore, how.seed, how.max_steps)
        except BaseException:
            game.close()
            raise
        return OneAgent(scene) if how.watched else scene

    def fitted(self, episodes: Episodes, opened: Env, label: str) -> Episodes:
        episodes = super().fitted(as_the_game_has_them(episodes, opened), opened, label)
        check_pace(episodes, opened, GodotOptions.of(self.kwargs))
        return episodes

    def why_not_in_workers(self) -> str | None:
        if self.command and "port" not in self.kwargs:
            return None
        return "Workers need an exported Godot game, not the editor, and each takes a free port."

    def _must_draw(self, game: Game, options: GodotOptions, how: Opening) -> bool:
        """Only the running game can say that it has a camera."""
        if not self.command or how.watched or options.no_graphics is not None:
            return False
        described = messages.for_each_agent(game.info, "observation_space")
        keys = {key for own in described for key in own} - {*self.adapters.ignore}
        return any(map(messages.is_camera, keys))


def _command(path: Path, engine: str | None) -> tuple[str, ...]:
    project = path if path.name == "project.godot" else path / "project.godot"
    if not project.is_file():
        if not (build := find_build(path)):
            raise InputError(
                f"There is no Godot game at {path}. Give an exported game or a project's folder, "
                "as godot:PATH, or use godot:editor."
            )
        return (str(build),)
    names = _GODOT_4 if b"config_version=5" in project.read_bytes() else _GODOT_3
    if not (found := next(filter(None, map(shutil.which, [engine] if engine else names)), None)):
        raise InputError(
            f"{path} is a project, and {engine or names[0]} was not found to run it. Name your "
            "Godot program with --env-kwargs engine=PATH, or export the game."
        )
    return found, "--path", str(project.parent)
