"""A policy as plain data, and the file that holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config.groups import MAX_FRAMES
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.files import replace_file
from GAIL.policy import impatience
from GAIL.policy.heads import HEADS
from GAIL.policy.heads.gaussian import GaussianHead
from GAIL.policy.layers import depth
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

FORMAT_VERSION = 2
FEATURE_LIMIT = 10.0
"""Normalised observations are clipped to this many standard deviations."""


class Scaling(NamedTuple):
    """Maps between the env's units and the networks'."""

    state_mean: Array
    state_scale: Array
    """A numeric column's feature is (value - state_mean) / state_scale."""
    image_mean: Array
    image_scale: Array
    """The same for pixels, with one value for each image."""
    action_centre: Array
    action_scale: Array
    """A continuous action is action_centre + action_scale * the network's output, clipped."""


@dataclass(frozen=True)
class PolicyData:
    """Everything needed to act. The `weights` under `encoder/` feed the others, the head's."""

    spaces: Spaces
    scaling: Scaling
    weights: Columns
    encoding: Encoding = Encoding()  # noqa: RUF009
    head: GaussianHead = GaussianHead()  # noqa: RUF009
    patience: int = 0
    """How long it may see the same things before it chooses at random. 0 is for ever."""

    @property
    def carried_size(self) -> int:
        """The width of all that it carries between steps."""
        own = self.head.carried_size(self.spaces.action, self.weights)
        counting = impatience.CARRIED_SIZE if self.patience else 0
        return self.encoding.carried_size(self.spaces) + counting + own

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        return tuple(len(self.weights[f"b{i}"]) for i in range(depth(self.weights)))


def write_policy(path: Path, policy: PolicyData) -> None:
    record: dict[str, object] = {
        "spaces": policy.spaces.to_json(),
        "encoding": policy.encoding._asdict(),
    }
    record["head"] = {"name": policy.head.name, **vars(policy.head)}
    record["patience"] = policy.patience
    arrays = {
        "record": json_array({"format_version": FORMAT_VERSION, **record}),
        **with_prefix("scaling/", policy.scaling._asdict()),
        **with_prefix("weights/", policy.weights),
    }
    replace_file(path, lambda file: write_npz(file, arrays))


def read_policy(path: Path) -> PolicyData:
    arrays = read_npz(path).arrays
    with reading_record(path, arrays.get("record"), FORMAT_VERSION) as record:
        head = record.get("head", {"name": GaussianHead.name})
        policy = PolicyData(
            Spaces.from_json(record["spaces"]),
            Scaling(**under_prefix("scaling/", arrays)),
            under_prefix("weights/", arrays),
            Encoding(**record["encoding"]),
            HEADS[head.pop("name")](**head),
            int(record.get("patience", 0)),
        )
        action = policy.spaces.action
        if policy.layer_sizes[-1] != action.choices + action.continuous:
            raise ValueError("the network does not fit the action space")
        if not all(np.isfinite(weight).all() for weight in policy.weights.values()):
            raise ValueError("a weight is not a number")
        if any((w <= 0).any() for name, w in policy.weights.items() if name.endswith("/unit")):
            raise ValueError("a unit is not positive")
        if not 1 <= policy.encoding.frames <= MAX_FRAMES:
            raise ValueError("the number of frames is out of range")
        return policy
