"""Turns image observations into pictures that can be shown."""

import numpy as np

from GAIL.arrays import Array, Columns
from GAIL.spaces.observations import channels_first, is_image


def observed_picture(observations: Columns, row: int) -> Array | None:
    """Return a row's images side by side, in colour and enlarged, or None if it has none."""
    images = [_rgb(c[row]) for c in observations.values() if is_image(c.shape[1:], c.dtype)]
    if not images:
        return None
    height = max(len(image) for image in images)
    picture = np.hstack([np.pad(i, ((0, height - len(i)), (0, 0), (0, 0))) for i in images])
    zoom = max(1, 384 // max(picture.shape))
    return picture.repeat(zoom, axis=0).repeat(zoom, axis=1)


def _rgb(image: Array) -> Array:
    image = image[..., None] if image.ndim == 2 else image
    if channels_first(image.shape):
        image = image.transpose(1, 2, 0)
    # In a stack of frames, the last is the newest.
    return image[..., -3:] if image.shape[2] % 3 == 0 else image[..., -1:].repeat(3, axis=2)
