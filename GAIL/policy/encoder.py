"""Turns observations into the features that the actor, the critics and the discriminator share."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from GAIL.arrays import Array, Columns, Tensor, Tensors, under_prefix, with_prefix
from GAIL.policy import version_2
from GAIL.policy.layers import initial_layers, magnitude, mlp, one_hot
from GAIL.policy.ops import Ops
from GAIL.policy.program import Program
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding, ImageLayout

FEATURE_LIMIT = 10.0
"""Standardised observations are clipped to this."""
CHANNELS = (8, 16)
"""Of the first convolution, and of later ones."""
WIDTH = 32
"""The features of a list of objects, and those of an image beside its keypoints."""
PROJECTIONS = 8
NEARNESS = (0, 2, 2, 8)
"""How much each head of the attention starts out favouring near objects."""
ATTENTION_HEADS = len(NEARNESS)
STYLE_GAIN = 3.0
"""The style changes all that follows, so it stands out among the features."""
FAST = 4.0
"""Multiplies the weights that must move far, so that they learn that much faster."""

Recurrence = Callable[[Tensor, Tensor], Tensor]
"""Solves h[t] = kept[t] h[t-1] + written[t], for one step or for a run of them."""


class Encoder:
    """Plain values are only standardised. Images, objects and memory have weights."""

    def __init__(self, spaces: Spaces, encoding: Encoding) -> None:
        self.spaces = spaces
        self.encoding = encoding
        self.images = encoding.images(spaces)
        self.convolves = encoding.convolves(spaces)
        self._sensors = encoding.sensors(spaces)
        self._plain = encoding.plain_columns(spaces)
        self._program = Program(encoding.program) if encoding.program else None
        self.learns = bool(encoding.memory or self._sensors or self._program) or self.convolves
        frames = range(encoding.frames)
        self.plain_inputs = [
            i for at in self._plain for _ in frames for i in range(at.start, at.stop)
        ]
        """For each of the first features, which no training changes, its place in a `vector`."""
        self.plain_size = len(self.plain_inputs)
        layouts = [*self.images.values(), *(sensor.image for sensor in self._sensors.values())]
        self.seen_size = self.plain_size + sum(map(self._size_of, layouts))
        if self._program:
            self.seen_size = self._program.size
        self.seen_size += len(encoding.styles)
        self.size = self.seen_size + encoding.memory

    def initial(self, rng: np.random.Generator) -> Columns:
        frames = self.encoding.frames
        weights = with_prefix("own/", self._program.initial(rng)) if self._program else {}
        for name, layout in () if self._program else self.images.items():
            weights |= with_prefix(f"{name}/", _initial_image(layout, frames, rng))
        for name, sensor in self._sensors.items():
            if sensor.image:
                own = _initial_image(sensor.image, frames, rng)
            elif self.encoding.attends:
                own = _initial_objects(sensor.shape[1], self.plain_size // frames, rng)
            else:
                own = initial_layers([sensor.shape[1], WIDTH, WIDTH], 1.0, rng)
            weights |= with_prefix(f"{name}/", own)
        if units := self.encoding.memory:
            memory = initial_layers([self.seen_size, max(units, 64), 2 * units], 1.5, rng)
            # Gates start mostly shut, so that only an unusual observation is written down.
            memory["b1"][:units] = np.linspace(-1, -7, units) / FAST
            weights |= with_prefix("memory/", memory)
        return with_prefix("encoder/", weights)

    def vector(self, ops: Ops, mean: Tensor, gain: Tensor, states: Tensor) -> Tensor:
        """Return one frame's standardised numbers, and then its one-hot categories."""
        numeric, category_columns, categories = self.spaces.observation.feature_plan()
        parts = []
        if len(numeric):
            x = ops.pick(states, numeric) if len(categories) else states
            parts.append(ops.clip((x - mean) * gain, -FEATURE_LIMIT, FEATURE_LIMIT))
        if len(categories):
            parts.append(one_hot(ops, ops.pick(states, category_columns), categories))
        return ops.join(parts)

    def features(
        self,
        ops: Ops,
        weights: Tensors,
        vectors: Tensor,
        images: dict[str, Tensor],
        recurrence: Recurrence,
        style: Tensor = None,
    ) -> Tensor:
        """Return [N, size], from each frame's `vector` side by side, and standardised images."""
        weights = under_prefix("encoder/", weights)
        if self._program:
            x = self._program.run(ops, under_prefix("own/", weights), [vectors, *images.values()])
        else:
            parts = [] if vectors is None else self._of_vectors(ops, weights, vectors)
            for name, layout in self.images.items():
                own = under_prefix(f"{name}/", weights)
                parts.append(ops.in_chunks(partial(self._of_image, ops, own, layout), images[name]))
            x = ops.join(parts)
        if styles := self.encoding.styles:
            x = ops.join([x, STYLE_GAIN * one_hot(ops, style, np.arange(len(styles)))])
        if units := self.encoding.memory:
            # Gates that depend on the observation alone (Feng et al.'s minGRU) allow a scan.
            both = FAST * mlp(ops, under_prefix("memory/", weights), x, ops.relu)
            gate = ops.sigmoid(ops.columns(both, slice(0, units)))
            candidate = ops.tanh(ops.columns(both, slice(units, 2 * units)))
            x = ops.join([x, recurrence(1 - gate, gate * candidate)])
        return x

    def _size_of(self, layout: ImageLayout | None) -> int:
        if layout and layout.convolutions:
            return 2 * CHANNELS[1] + WIDTH
        return self.encoding.frames * (math.prod(layout.shape) if layout else WIDTH)

    def _of_vectors(self, ops: Ops, weights: Tensors, vectors: Tensor) -> list[Tensor]:
        """Return the plain columns, and then the features of each part that has a structure."""
        if not self._sensors:
            return [vectors]
        width = self.encoding.frame_sizes(self.spaces)[0]
        firsts = range(0, self.encoding.frames * width, width)

        def in_frame(first: int, at: slice) -> Tensor:
            return ops.columns(vectors, slice(first + at.start, first + at.stop))

        parts = [in_frame(first, at) for at in self._plain for first in firsts]
        for name, sensor in self._sensors.items():
            own = under_prefix(f"{name}/", weights)
            frames = [in_frame(first, sensor.columns) for first in firsts]
            if sensor.image:
                stack = ops.join([ops.as_image(x, sensor.shape) for x in frames])
                parts.append(ops.in_chunks(partial(self._of_image, ops, own, sensor.image), stack))
            elif self.encoding.attends:
                rests = [[in_frame(first, at) for at in self._plain] for first in firsts]
                for x, rest in zip(frames, rests, strict=True):
                    parts.append(_of_objects(ops, own, sensor.shape, x, rest))
            else:
                parts += [version_2.max_pooled(ops, own, x, *sensor.shape) for x in frames]
        return parts

    def _of_image(self, ops: Ops, weights: Tensors, layout: ImageLayout, x: Tensor) -> Tensor:
        """Return where each channel responds most, which few frames teach, and a dense layer."""
        if not layout.convolutions:
            return ops.as_pixels(x, self._size_of(layout))
        for i, size in enumerate(layout.maps[:-1]):
            x = ops.convolve(
                ops.relu(x) if i else x, weights[f"kernel{i}"], weights[f"bias{i}"], size
            )
        grid = layout.grid()
        keypoints = ops.reshape(ops.softmax(ops.as_maps(x, len(grid))) @ grid, 2 * CHANNELS[1])
        pixels = ops.relu(ops.as_pixels(x, len(grid) * CHANNELS[1]))
        # Adam moves every weight alike, so thousands of inputs would saturate the layer at once.
        dense = ops.dense(pixels, weights["w0"] / len(grid) ** 0.5, weights["b0"])
        return ops.join([keypoints, ops.tanh(dense)])


def _of_objects(
    ops: Ops, weights: Tensors, shape: tuple[int, ...], x: Tensor, rest: list[Tensor]
) -> Tensor:
    """Attend over objects in any order. One that is all zeros is absent.

    Each is seen from a learned origin, such as the player's place, as an offset, a direction and a
    distance. Every other head is linear, so that a direction can come through undistorted.
    """
    count, values = shape
    each = ops.reshape(x, values)
    present = ops.clip(1e12 * ops.mean(each * each, values), 0, 1)
    if rest:
        origin = FAST * (ops.join(rest) @ weights["origin"])
        each = ops.reshape(x - ops.join([origin] * count), values)
    projected = each @ weights["projection"]
    distance = magnitude(ops, projected, PROJECTIONS)
    seen = ops.join([each, projected / distance, distance])
    hidden = ops.dense(seen, weights["w0"], weights["b0"])
    width = WIDTH // ATTENTION_HEADS
    slopes = np.float32(np.arange(WIDTH) // width % 2)
    hidden = present * ops.maximum(hidden, hidden * slopes)
    scores = hidden @ weights["attention"] - FAST * (distance @ weights["nearness"])
    scores = scores + 1e4 * (present - 1)
    attended = []
    for head in range(ATTENTION_HEADS):
        shares = ops.softmax(ops.reshape(ops.columns(scores, slice(head, head + 1)), count))
        own = ops.columns(hidden, slice(head * width, (head + 1) * width))
        summing = np.tile(np.eye(width, dtype=np.float32), (count, 1))
        attended.append(ops.reshape(own * ops.reshape(shares, 1), count * width) @ summing)
    return ops.join(attended)


def _initial_objects(values: int, others: int, rng: np.random.Generator) -> Columns:
    weights: dict[str, Array] = {
        "projection": initial_layers([values, PROJECTIONS], 2.0, rng)["w0"],
        "attention": np.zeros((WIDTH, ATTENTION_HEADS)),
        "nearness": np.array([NEARNESS]),
    }
    if others:
        weights["origin"] = np.zeros((others, values))
    weights |= initial_layers([values + PROJECTIONS + 1, WIDTH], 1.5, rng)
    return {name: weight.astype(np.float32) for name, weight in weights.items()}


def _initial_image(layout: ImageLayout, frames: int, rng: np.random.Generator) -> Columns:
    if not layout.convolutions:
        return {}
    weights = {}
    inputs = frames * layout.shape[2]
    for i in range(layout.convolutions):
        outputs = CHANNELS[i > 0 or layout.convolutions == 1]
        layer = initial_layers([16 * inputs, outputs], math.sqrt(2), rng)
        weights[f"kernel{i}"] = layer["w0"].reshape(4, 4, inputs, outputs)
        weights[f"bias{i}"] = layer["b0"]
        inputs = outputs
    return weights | initial_layers([len(layout.grid()) * inputs, WIDTH], 1.0, rng)
