"""A policy as plain data, and the file that holds it."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config import MAX_FRAMES
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.files import replace_file
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

FORMAT_VERSION = 2
FEATURE_LIMIT = 10.0
"""Normalised observations are clipped to this many standard deviations."""
MASKED_LOGIT = -1e9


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
    """Everything needed to act.

    `weights` has the layers `w0`, `b0`, `w1` and so on, with tanh between them. The last gives
    each branch's logits and then the continuous means, whose spread is `log_std`. Those under
    `encoder/` turn pictures and memory into the first layer's input.
    """

    spaces: Spaces
    scaling: Scaling
    weights: Columns
    encoding: Encoding = Encoding()  # noqa: RUF009

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        count = sum(name.startswith("w") for name in self.weights)
        return [(self.weights[f"w{i}"], self.weights[f"b{i}"]) for i in range(count)]


def write_policy(path: Path, policy: PolicyData) -> None:
    record = {"spaces": policy.spaces.to_json(), "encoding": policy.encoding._asdict()}
    arrays = {
        "record": json_array({"format_version": FORMAT_VERSION, **record}),
        **with_prefix("scaling/", policy.scaling._asdict()),
        **with_prefix("weights/", policy.weights),
    }
    replace_file(path, lambda file: write_npz(file, arrays))


def read_policy(path: Path) -> PolicyData:
    arrays = read_npz(path).arrays
    with reading_record(path, arrays.get("record"), FORMAT_VERSION) as record:
        policy = PolicyData(
            Spaces.from_json(record["spaces"]),
            Scaling(**under_prefix("scaling/", arrays)),
            under_prefix("weights/", arrays),
            Encoding(**record["encoding"]),
        )
        action = policy.spaces.action
        if policy.layers[-1][1].shape != (action.choices + action.continuous,):
            raise ValueError("the network does not fit the action space")
        if not 1 <= policy.encoding.frames <= MAX_FRAMES:
            raise ValueError("the number of frames is out of range")
        return policy
