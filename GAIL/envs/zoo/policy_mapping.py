"""Decides which of a PettingZoo env's agents learn, and who plays each of the others."""

from fnmatch import fnmatchcase
from typing import Any

from GAIL.config.adapters import Adapters
from GAIL.errors import InputError, did_you_mean
from GAIL.spaces import Spaces
from GAIL.spaces.ignored_keys import keys_of
from GAIL.terminal import quoted

MASK = "action_mask"


def spaces_of(env: Any, name: Any, ignore: tuple[str, ...] = ()) -> Spaces:
    """A mask in the observation is obeyed, and not shown."""
    observation = env.observation_space(name)
    masked = MASK in dict(keys_of(observation)) and MASK not in ignore
    return Spaces.of(observation, env.action_space(name), (*ignore, MASK) if masked else ignore)


def learners(env: Any, adapters: Adapters) -> list[Any]:
    if not (names := list(getattr(env, "possible_agents", []))):
        raise InputError(
            "The PettingZoo env has no `possible_agents`. List in it all that may join."
        )
    chosen = names
    if adapters.agents:
        named = {name for pattern in adapters.agents for name in _matching(pattern, names)}
        chosen = [name for name in names if name in named]
    kinds: dict[str, list[Any]] = {}
    for name in chosen:
        spaces = spaces_of(env, name, adapters.ignore)
        kinds.setdefault(repr((spaces.observation.layout, spaces.action.layout)), []).append(name)
    if len(kinds) > 1:
        lines = [
            f"\n  --agents {' '.join(map(quoted, kind))}   ({spaces_of(env, kind[0])})"
            for kind in kinds.values()
        ]
        raise InputError(
            f"One policy cannot play agents of {len(kinds)} kinds. Say which learn, and with "
            f"--others who plays the rest:{''.join(lines)}"
        )
    return chosen


def other_policies(
    names: list[Any], everyone: list[Any], others: tuple[str, ...]
) -> dict[Any, str]:
    """Return who plays each of `names`. One who is named for some agents wins over one for all."""
    cast = dict.fromkeys(names, "random")
    for pattern, who in sorted(map(parts_of, others), key=lambda parts: parts[0] != "*"):
        cast |= {name: who for name in _matching(pattern, everyone) if name in cast}
    return cast


def parts_of(other: str) -> tuple[str, str]:
    """Split AGENTS=WHO. A path may hold the same sign."""
    pattern, sign, who = other.partition("=")
    return (pattern, who) if sign and not {"/", "\\"} & set(pattern) else ("*", other)


def _matching(pattern: str, names: list[Any]) -> list[Any]:
    if found := [name for name in names if fnmatchcase(str(name), pattern)]:
        return found
    known = list(map(str, names))
    raise InputError(
        f"The env has no agent {pattern!r}.{did_you_mean(pattern, known)} "
        f"It has {', '.join(known[:40])}."
    )
