"""Takes text, and the keys that the user names, out of a Dict observation's space.

Observations need no change, as only the space's own keys are read from them.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterator

import numpy as np
from gymnasium import spaces

from GAIL.errors import InputError, did_you_mean
from GAIL.spaces.tree import Space, summary


def keys_of(space: Space, prefix: str = "") -> Iterator[tuple[str, Space]]:
    """Yield each key with its space. Those of an inner Dict are written as `outer.inner`."""
    for key, part in space.spaces.items() if isinstance(space, spaces.Dict) else ():
        yield f"{prefix}{key}", part
        yield from keys_of(part, f"{prefix}{key}.")


def text_keys(space: Space) -> list[str]:
    return [key for key, part in keys_of(space) if _is_text(part)]


def without(space: Space, keys: Collection[str]) -> Space:
    known = dict(keys_of(space))
    for key in keys:
        if not known:
            raise InputError(
                f"--ignore names keys of a Dict observation, and this one is {summary(space)}. "
                "Leave it out, or drop those values with a --wrapper."
            )
        if key not in known:
            raise InputError(
                f"--ignore: the observation has no {key!r}.{did_you_mean(key, known)} "
                f"Its keys are {', '.join(known)}."
            )
    if not keys:
        return space
    if (rest := _without(space, keys, "")) is None:
        raise InputError(
            f"Without {', '.join(keys)}, nothing is left of the observation. Ignore less, or turn "
            "its text into numbers with a --wrapper."
        )
    return rest


def _without(space: Space, keys: Collection[str], prefix: str) -> Space | None:
    if not isinstance(space, spaces.Dict):
        return space
    parts = OrderedDict()
    for key, part in space.spaces.items():
        rest = None if f"{prefix}{key}" in keys else _without(part, keys, f"{prefix}{key}.")
        if rest is not None:
            parts[key] = rest
    return spaces.Dict(parts) if parts else None


def _is_text(space: Space) -> bool:
    """MiniGrid's mission is no Text, but says that it holds strings."""
    return isinstance(space, spaces.Text) or np.dtype(space.dtype or float).kind in "US"
