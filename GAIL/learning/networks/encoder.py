"""Turns observations into the features that the actor, the critics and the discriminator share."""

import math
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, under_prefix, with_prefix
from GAIL.data.transitions import Seen, TransitionReader
from GAIL.learning.backend import Tensor, Tensors, compiled, padded, tf
from GAIL.policy.file import FEATURE_LIMIT, PolicyData, Scaling
from GAIL.policy.layers import initial_layers, mlp
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import MEMORY_GAIN, PRESENT, Encoding, ImageLayout

CHANNELS = (8, 16)
DENSE = 32
"""Of the first convolution and of later ones, and the features beside the keypoints."""
GATE_BIASES = (-1.0, -7.0)
"""Gates start mostly shut, so that only an unusual observation is written down."""
_CHUNK = 512


class Encoder:
    """Vectors are only normalised. Images and memory have weights, which the actor holds.

    An image passes through 4x4 convolutions of stride 2. Its features are the place where each
    channel responds most, which a few frames can teach, and a dense layer for all the rest.
    Memory is h = (1 - z) h + z c, where gate z and candidate c depend on the observation alone
    (Feng et al.'s minGRU), so that a run of steps is computed at once.
    """

    def __init__(self, spaces: Spaces, encoding: Encoding) -> None:
        self.spaces = spaces
        self.encoding = encoding
        self.images = encoding.images(spaces)
        self.reader = TransitionReader(spaces, encoding.frames)
        self._sensors = encoding.sensors(spaces)
        self.convolves = encoding.convolves(spaces)
        self.learns = bool(encoding.memory or self._sensors) or self.convolves
        plain = sum(at.stop - at.start for at in encoding.plain_columns(spaces))
        self.plain_size = encoding.frames * plain
        self.seen_size = self.plain_size + sum(
            2 * _channels(s.image)[-1] + DENSE if s.image else encoding.frames * DENSE
            for s in self._sensors.values()
        )
        self.seen_size += sum(
            2 * _channels(p)[-1] + DENSE if p.convolutions else encoding.frames * math.prod(p.shape)
            for p in self.images.values()
        )
        self.size = self.seen_size + encoding.memory
        self._describe = compiled(self._describe_graph)

    def initial(self, rng: np.random.Generator) -> Columns:
        weights: Columns = {}
        for name, layout in self.images.items():
            weights |= with_prefix(f"{name}/", _initial_image(layout, self.encoding.frames, rng))
        for name, sensor in self._sensors.items():
            if sensor.image:
                layers = _initial_image(sensor.image, self.encoding.frames, rng)
            else:
                layers = initial_layers([sensor.shape[1], DENSE, DENSE], 1.0, rng)
            weights |= with_prefix(f"{name}/", layers)
        if units := self.encoding.memory:
            memory = initial_layers([self.seen_size, max(units, 64), 2 * units], 1.5, rng)
            memory["b1"][:units] = np.linspace(*GATE_BIASES, units) / MEMORY_GAIN
            weights |= with_prefix("memory/", memory)
        return with_prefix("encoder/", weights)

    def prepare(self, scaling: Scaling, seen: Seen) -> Seen:
        """Do what needs no weights, once for all minibatches. Images stay as small as uint8."""
        parts = {name: seen.observations[name] for name in self.images}
        if self.spaces.observation.size:
            parts["vector"] = self._vector(scaling, seen.observations["states"])
        return seen._replace(observations=parts)

    def features(self, actor: Tensors, scaling: Scaling, seen: Seen) -> Tensor:
        """Return [N, size] for prepared rows."""
        batch = seen.observations
        weights = under_prefix("encoder/", actor)
        parts = self._structured(weights, batch["vector"]) if "vector" in batch else []
        for i, (name, layout) in enumerate(self.images.items()):
            units = scaling.image_mean[i], scaling.image_scale[i]
            parts.append(_seen(under_prefix(f"{name}/", weights), units, batch[name], layout))
        x = tf.concat(parts, axis=1)
        if self.encoding.memory:
            x = tf.concat([x, _remembered(under_prefix("memory/", weights), x, seen)], axis=1)
        return x

    def describe(self, policy: PolicyData, seen: Seen) -> Array:
        """Return the features of any number of rows."""
        weights = with_prefix("encoder/", under_prefix("encoder/", policy.weights))
        parts: list[Array] = []
        for start in range(0, len(seen.masks), _CHUNK):
            chunk: Any = padded(seen, _CHUNK, start)
            if parts and chunk.memory is not None and chunk.follows[0]:
                last = parts[-1][-1:, self.seen_size :]
                chunk = chunk._replace(memory=np.concatenate([last, chunk.memory[1:]]))
            parts.append(self._describe(weights, policy.scaling, chunk).numpy())
        return np.concatenate(parts)[: len(seen.masks)]

    def remember(self, policy: PolicyData, seen: Seen) -> Array:
        """Return the memory after each row."""
        return self.describe(policy, seen)[:, self.seen_size :]

    def memory_before(self, policy: PolicyData, seen: Seen) -> Array:
        """Return what the policy would remember as it comes to each row."""
        assert seen.follows is not None
        earlier = np.roll(self.remember(policy, seen), 1, axis=0)
        return np.where(seen.follows[:, None], earlier, np.asarray(seen.memory))

    def _describe_graph(self, actor: Tensors, scaling: Scaling, seen: Seen) -> Tensor:
        return self.features(actor, scaling, self.prepare(scaling, seen))

    def _structured(self, weights: Tensors, vector: Tensor) -> list[Tensor]:
        """Return the plain columns, and then the features of each sensor that has a structure."""
        if not self._sensors:
            return [vector]
        count = vector.shape[0]
        frames = tf.reshape(vector, [count, self.encoding.frames, -1])
        parts = [frames[:, :, at] for at in self.encoding.plain_columns(self.spaces)]
        for name, sensor in self._sensors.items():
            own = under_prefix(f"{name}/", weights)
            x = tf.reshape(frames[:, :, sensor.columns], [count, -1, *sensor.shape])
            parts.append(_seen(own, (0, 1), x, sensor.image) if sensor.image else _pooled(own, x))
        return [tf.reshape(part, [count, -1]) for part in parts]

    def _vector(self, scaling: Scaling, states: Tensor) -> Tensor:
        """Return each frame's normalised numbers, and then its one-hot categories."""
        numeric, category_columns, categories = self.spaces.observation.feature_plan()
        parts = []
        if len(numeric):
            x = tf.gather(states, numeric, axis=-1) if len(categories) else states
            x = (x - scaling.state_mean) / scaling.state_scale
            parts.append(tf.clip_by_value(x, -FEATURE_LIMIT, FEATURE_LIMIT))
        if len(categories):
            values = tf.gather(states, category_columns, axis=-1)
            parts.append(tf.cast(values == categories, tf.float32))
        return tf.reshape(tf.concat(parts, axis=-1), [states.shape[0], -1])


def _channels(layout: ImageLayout) -> list[int]:
    return [CHANNELS[0]] * (layout.convolutions > 1) + [CHANNELS[1]] * max(
        layout.convolutions - 1, 1
    )


def _initial_image(layout: ImageLayout, frames: int, rng: np.random.Generator) -> Columns:
    if not layout.convolutions:
        return {}
    weights = {}
    inputs = frames * layout.shape[2]
    for i, outputs in enumerate(_channels(layout)):
        layer = initial_layers([16 * inputs, outputs], math.sqrt(2), rng)
        weights[f"kernel{i}"] = layer["w0"].reshape(4, 4, inputs, outputs)
        weights[f"bias{i}"] = layer["b0"]
        inputs = outputs
    return weights | initial_layers([len(layout.grid()) * inputs, DENSE], 1.0, rng)


def _seen(weights: Tensors, units: Tensor, images: Tensor, layout: ImageLayout) -> Tensor:
    count = images.shape[0]
    grid = layout.grid()
    if count > _CHUNK and layout.convolutions:  # All at once, their maps would fill the memory.
        chunks = np.resize(np.arange(count), (-(-count // 256), 256))
        parts = tf.map_fn(
            lambda at: _seen(weights, units, tf.gather(images, at), layout),
            tf.constant(chunks),
            fn_output_signature=tf.float32,
            parallel_iterations=1,
        )
        return tf.reshape(parts, [chunks.size, parts.shape[2]])[:count]
    if len(images.shape) == 5:  # Stacked frames become channels.
        images = tf.reshape(tf.transpose(images, [0, 2, 3, 1, 4]), [count, *layout.shape[:2], -1])
    x = (tf.cast(images, tf.float32) - units[0]) / units[1]
    for i in range(layout.convolutions):
        x = tf.nn.conv2d(tf.nn.relu(x) if i else x, weights[f"kernel{i}"], 2, "SAME")
        x = tf.nn.bias_add(x, weights[f"bias{i}"])
    flat = tf.reshape(x, [count, -1])
    if not layout.convolutions:
        return flat
    maps = tf.reshape(tf.transpose(x, [0, 3, 1, 2]), [-1, len(grid)])
    keypoints = tf.reshape(tf.matmul(tf.nn.softmax(maps), grid), [count, -1])
    # Adam moves every weight alike, so thousands of inputs would saturate the layer in one step.
    dense = tf.matmul(tf.nn.relu(flat), weights["w0"]) / len(grid) ** 0.5 + weights["b0"]
    return tf.concat([keypoints, tf.tanh(dense)], axis=1)


def _pooled(weights: Tensors, entities: Tensor) -> Tensor:
    """Apply one network to each entity, and keep each feature's greatest value: order is lost."""
    x = tf.reshape(entities, [-1, entities.shape[-1]])
    present = tf.minimum(PRESENT * tf.reduce_sum(tf.square(x), axis=1, keepdims=True), 1)
    features = present * tf.nn.relu(mlp(weights, x, tf.nn.relu))
    return tf.reduce_max(tf.reshape(features, [*entities.shape[:-1], -1]), axis=2)


def _remembered(weights: Tensors, x: Tensor, seen: Any) -> Tensor:
    gate, candidate = tf.split(MEMORY_GAIN * mlp(weights, x, tf.nn.relu), 2, axis=1)
    kept = tf.sigmoid(-gate)
    written = tf.sigmoid(gate) * tf.tanh(candidate)
    if seen.follows is None:
        return kept * seen.memory + written
    follows = tf.cast(tf.concat([[False], seen.follows[1:]], 0), tf.float32)[:, None]
    a = kept * follows
    b = written + kept * (1 - follows) * seen.memory
    # Solves h[t] = a[t] h[t-1] + b[t]. Each pass doubles the steps that a and b cover.
    for reach in 2 ** np.arange((x.shape[0] - 1).bit_length()):
        earlier_a, earlier_b = (tf.pad(y[:-reach], [[reach, 0], [0, 0]]) for y in (a, b))
        a, b = a * earlier_a, a * earlier_b + b
    return b
