"""What stands between an env and the learner. It is stored with packs and runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from GAIL.errors import InputError, did_you_mean

Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Adapters:
    wrapper: tuple[str, ...] = ()
    """Wrap the env, innermost first: one of Gymnasium's, as in FlattenObservation or
    'MaxAndSkipObservation(skip=4)', or module:Name or file.py:Name. none drops stored ones."""
    ignore: tuple[str, ...] = ()
    """Keys of a Dict observation to keep from the policy and the discriminator."""
    agents: tuple[str, ...] = ()
    """PettingZoo: the agents that share the policy, as in player_1 or 'adversary*'."""
    others: tuple[str, ...] = ()
    """PettingZoo: who plays the rest: random, a run, an .onnx file or file.py:function. For only
    some of them, write AGENTS=WHO."""

    def adapters(self) -> dict[str, list[str]]:
        """Return those that are set, as they are stored and passed on."""
        return {x.name: list(names) for x in fields(Adapters) if (names := getattr(self, x.name))}


def adapters_of(given: Mapping[str, Any]) -> Adapters:
    known = [x.name for x in fields(Adapters)]
    found = {}
    for key, value in given.items():
        if key not in known:
            raise InputError(f"Unknown argument {key!r}.{did_you_mean(key, known)}")
        found[key] = tuple(value) if isinstance(value, list | tuple) else (value,)
        if not all(isinstance(name, str) for name in found[key]):
            raise InputError(
                f"{key} is {value!r:.60}. Give names, since they are stored with packs and runs. "
                "Anything else belongs in the function that makes the env."
            )
    return Adapters(**found)
