"""What the user asks for: settings, and the objects that settings cannot hold."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple, Self

from GAIL.config import Config
from GAIL.data.episodes import Episodes
from GAIL.envs import trust
from GAIL.envs.finding import EnvLike, absolute
from GAIL.envs.user_code import load_function
from GAIL.errors import InputError
from GAIL.files import PathLike

CODE_SETTINGS = ("encoder", "extra_reward")
FROM_PYTHON = "python"
"""Stands in the stored settings for a function that has no name to be found by."""

Demos = Episodes | PathLike | Sequence[PathLike]


class Request(NamedTuple):
    config: Config
    given: Collection[str]
    """The settings that the user named, even at their default values."""
    env: EnvLike | None
    """Named by the user, or let through by `trust`. `config.env` is never opened."""
    episodes: Episodes | None
    functions: dict[str, Callable[..., Any]]

    @classmethod
    def of(
        cls, config: object, env: EnvLike | None, demos: Demos | None, settings: dict[str, Any]
    ) -> Self:
        if not isinstance(config, Config | None):
            raise InputError(f"A Config belongs first, not {config!r:.60}. Write train(env=...).")
        given = (config.changed() if config else {}) | settings
        episodes = demos if isinstance(demos, Episodes) else None
        if demos is not None and episodes is None:
            given["demos"] = demos
        if isinstance(env, str):
            given["env"] = env
        functions = {key: given[key] for key in CODE_SETTINGS if callable(given.get(key))}
        given |= {k: absolute(given[k]) for k in CODE_SETTINGS if isinstance(given.get(k), str)}
        made = Config.of(given | dict.fromkeys(functions, FROM_PYTHON))
        return cls(made, set(given), made.env if env is None else env, episodes, functions)

    def function(self, key: str) -> Callable[..., Any] | None:
        """Return the user's code for one of the `CODE_SETTINGS`."""
        name = getattr(self.config, key)
        if not name or key in self.functions:
            return self.functions.get(key)
        if name == FROM_PYTHON:
            raise InputError(f"This run got its {key} from Python. Pass it again, as {key}=.")
        if key in self.given:
            trust.remember_code(key, name)
        else:
            trust.check_code(self.config.out, key, name)
        function: Callable[..., Any] = load_function(name)
        return function
