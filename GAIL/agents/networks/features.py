"""The encoder as learners use it: on batches of stored rows, and on runs of steps."""

from functools import partial
from typing import Any

import numpy as np

from GAIL.agents.backend import OPS, Tensor, Tensors, compiled, padded, tf
from GAIL.arrays import Array, under_prefix, with_prefix
from GAIL.data.transitions import Seen, TransitionReader
from GAIL.policy.encoder import Encoder
from GAIL.policy.file import PolicyData, Scaling
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

_CHUNK = 512


class Features(Encoder):
    def __init__(self, spaces: Spaces, encoding: Encoding) -> None:
        super().__init__(spaces, encoding)
        self.reader = TransitionReader(spaces, encoding.frames)
        self._describe = compiled(self._describe_graph, self.convolves)

    def prepare(self, scaling: Scaling, seen: Seen) -> Seen:
        """Do what needs no weights, once for all minibatches. Images stay as small as uint8."""
        parts = {name: seen.observations[name] for name in self.images}
        if size := self.spaces.observation.size:
            states = seen.observations["states"]
            gain = tf.math.reciprocal_no_nan(scaling.state_scale)
            frames = self.vector(OPS, scaling.state_mean, gain, OPS.reshape(states, size))
            parts["vectors"] = tf.reshape(frames, [states.shape[0], -1])
        return seen._replace(observations=parts)

    def of(self, weights: Tensors, scaling: Scaling, seen: Seen) -> Tensor:
        """Return [N, size] for prepared rows."""
        images = {}
        for i, (name, layout) in enumerate(self.images.items()):
            x = seen.observations[name]
            if self.encoding.frames > 1:  # Stacked frames become channels.
                x = tf.reshape(
                    tf.transpose(x, [0, 2, 3, 1, 4]), [x.shape[0], *layout.shape[:2], -1]
                )
            images[name] = (tf.cast(x, tf.float32) - scaling.image_mean[i]) / scaling.image_scale[i]
        vectors = seen.observations.get("vectors")
        return self.features(OPS, weights, vectors, images, partial(_scan, seen), seen.style)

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
        return self.of(actor, scaling, self.prepare(scaling, seen))


def _scan(seen: Seen, kept: Tensor, written: Tensor) -> Tensor:
    """Solve h[t] = kept[t] h[t-1] + written[t]. A row that follows none starts from its memory."""
    if seen.follows is None:
        return kept * seen.memory + written
    follows = tf.cast(tf.concat([[False], seen.follows[1:]], 0), tf.float32)[:, None]
    a = kept * follows
    b = written + kept * (1 - follows) * seen.memory
    # Each pass doubles the steps that a and b cover.
    for reach in 2 ** np.arange((kept.shape[0] - 1).bit_length()):
        earlier_a, earlier_b = (tf.pad(y[:-reach], [[reach, 0], [0, 0]]) for y in (a, b))
        b += a * earlier_b
        a *= earlier_a
    return b
