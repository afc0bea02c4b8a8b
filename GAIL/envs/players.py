"""Finds who plays, from what the user names."""

import functools
from pathlib import Path
from typing import Any

from GAIL.envs import user_code
from GAIL.errors import RunError, describe
from GAIL.files import PathLike
from GAIL.policy.acting import Policy, load_player
from GAIL.policy.actors import AccessEnv, Actor, RandomActor, Script, ScriptActor
from GAIL.policy.foreign import OnnxActor, is_onnx
from GAIL.spaces import Spaces
from GAIL.spaces.fitting import check_policy_fits

PlayerLike = PathLike | Actor | Script
"""`random`, a run folder, an .onnx file, `module:function`, a policy or a function."""


def find_player(
    who: PlayerLike, spaces: Spaces, env: object, look: AccessEnv | None, seed: int
) -> tuple[Actor, str]:
    """Return the actor, and its kind, to note in its packs."""
    if isinstance(who, Policy):
        check_policy_fits(who.spaces, spaces, "The policy", env)
    if isinstance(who, Actor):
        return who, "policy"
    if callable(who):
        return ScriptActor(who, spaces, look), "function"
    name = str(who)
    if name == "random":
        return RandomActor(spaces, seed), name
    if is_onnx(name):
        return OnnxActor(Path(name), spaces), "policy"
    if names_code(name):
        return ScriptActor(
            _reporting(user_code.load_function(name), name), spaces, look
        ), "function"
    policy = load_player(name)
    check_policy_fits(policy.spaces, spaces, name, env)
    return policy, "policy"


def names_code(who: str) -> bool:
    return ":" in who and not is_onnx(who) and not Path(who).exists()


def _reporting(script: Script, name: str) -> Script:
    @functools.wraps(script)
    def act(observation: Any, **asked: Any) -> Any:
        try:
            return script(observation, **asked)
        except Exception as error:
            raise RunError(
                f"The expert {name} failed with {describe(error)}. "
                "It must take one observation and return one action."
            ) from error

    return act
