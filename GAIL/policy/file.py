"""A policy as plain data, and the file that holds it."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.config.groups import MAX_FRAMES
from GAIL.data.npz import json_array, read_npz, reading_record, write_npz
from GAIL.errors import InputError
from GAIL.files import replace_file
from GAIL.policy import version_2
from GAIL.policy.encoder import Encoder
from GAIL.policy.hands import Hands
from GAIL.policy.heads import HEADS
from GAIL.policy.heads.gaussian import GaussianHead
from GAIL.policy.layers import depth
from GAIL.policy.timing import Timing
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

FORMAT_VERSION = 4


class Scaling(NamedTuple):
    """Maps between the env's units and the networks'."""

    state_mean: Array
    state_scale: Array
    """A numeric column's feature is (value - state_mean) / state_scale, or 0 for a scale of 0."""
    image_mean: Array
    image_scale: Array
    """The same for pixels, with one value for each image."""
    action_centre: Array
    action_scale: Array
    """A continuous action is action_centre + action_scale * the network's output, clipped."""

    @property
    def state_gain(self) -> Array:
        scale = self.state_scale
        return np.asarray(np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0))


@dataclass(frozen=True)
class PolicyData:
    """Everything needed to act. The `weights` under `encoder/` feed the others, the head's."""

    spaces: Spaces
    scaling: Scaling
    weights: Columns
    encoding: Encoding = Encoding()  # noqa: RUF009
    head: GaussianHead = GaussianHead()  # noqa: RUF009
    sampled: bool = False
    """It plays by sampling its actions, and otherwise greedily."""
    patience: int = 0
    """In format version 2: how long it may see the same things before it chooses at random."""
    timing: Timing = Timing()  # noqa: RUF009
    needs_masks: bool = False
    """The env's action masks changed its play, so without them it would not play as judged."""

    @cached_property
    def encoder(self) -> Encoder:
        return Encoder(self.spaces, self.encoding)

    @property
    def carried_size(self) -> int:
        """The width of all that it carries between steps."""
        own = self.head.carried_size(self.spaces.action, self.weights)
        own += self.timing.carried_size(self.spaces.action)
        counting = version_2.COUNTING_SIZE if self.patience else 0
        return self.encoding.carried_size(self.spaces) + counting + own

    @property
    def cost(self) -> float:
        """About how many times as much work a step is to learn from as a small network's."""
        weights = sum(weight.size for weight in self.weights.values())
        convolving = recipe.CONVOLUTION_COST if self.encoder.convolves else 1
        return convolving * max(weights / recipe.SMALL_NETWORK, 1) / self.timing.period

    @property
    def layer_sizes(self) -> tuple[int, ...]:
        return tuple(len(self.weights[f"b{i}"]) for i in range(depth(self.weights)))

    def with_hands(self, hands: Hands | None) -> "PolicyData":
        return replace(self, timing=self.timing._replace(hands=hands))

    def at_skill(self, skill: float) -> "PolicyData":
        hands = self.timing.hands
        if not 0 <= skill <= 1:
            raise InputError(f"The skill is {skill}. Give a number from 0 to 1.")
        if hands and hands.levels:
            return self.with_hands(hands.at_skill(skill))
        if skill < 1:
            raise InputError(
                "This policy has only one skill. For others, train one with --humanlike in an "
                "env, and let the run finish."
            )
        return self

    def style_number(self, name: str) -> int:
        if name not in (styles := self.encoding.styles):
            fix = f"Give one of {', '.join(styles)}." if styles else "Train one with --styles."
            raise InputError(f"This policy has no style {name!r}. {fix}")
        return styles.index(name)

    def architecture(self) -> dict[str, Any]:
        """Return the network's shape, and how it plays, as JSON."""
        head = {"name": self.head.name, **vars(self.head)}
        shape = {"encoding": self.encoding._asdict(), "head": head}
        return shape | {"sampled": self.sampled, "timing": self.timing.to_json()}


def parts_of(architecture: dict[str, Any]) -> tuple[Encoding, GaussianHead]:
    encoding, head = (
        {k: tuple(x) if isinstance(x, list) else x for k, x in architecture[part].items()}
        for part in ("encoding", "head")
    )
    return Encoding(**encoding), HEADS[head.pop("name")](**head)  # type: ignore[arg-type,index]


def write_policy(path: Path, policy: PolicyData) -> None:
    record = {"format_version": FORMAT_VERSION, "spaces": policy.spaces.to_json()}
    record |= policy.architecture() | {
        "patience": policy.patience,
        "needs_masks": policy.needs_masks,
    }
    arrays = {
        "record": json_array(record),
        **with_prefix("scaling/", policy.scaling._asdict()),
        **with_prefix("weights/", policy.weights),
    }
    replace_file(path, lambda file: write_npz(file, arrays))


def read_policy(path: Path) -> PolicyData:
    arrays = read_npz(path).arrays
    weights = under_prefix("weights/", arrays)
    with reading_record(path, arrays.get("record"), FORMAT_VERSION) as record:
        if record["format_version"] < 3:
            record, weights = version_2.migrated(record, weights)
        policy = PolicyData(
            Spaces.from_json(record["spaces"]),
            Scaling(**under_prefix("scaling/", arrays)),
            weights,
            *parts_of(record),
            bool(record["sampled"]),
            int(record.get("patience", 0)),
            Timing.from_json(record.get("timing", {})),
            bool(record.get("needs_masks")),
        )
        action = policy.spaces.action
        if policy.encoder.size > len(weights["w0"]):
            raise ValueError("the network does not fit its encoder")
        if policy.layer_sizes[-1] != action.choices + action.continuous:
            raise ValueError("the network does not fit the action space")
        if not all(np.isfinite(weight).all() for weight in policy.weights.values()):
            raise ValueError("a weight is not a number")
        if any((w <= 0).any() for name, w in policy.weights.items() if name.endswith("/unit")):
            raise ValueError("a unit is not positive")
        if not 1 <= policy.encoding.frames <= MAX_FRAMES:
            raise ValueError("the number of frames is out of range")
        return policy
