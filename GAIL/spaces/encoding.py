"""How observations reach a network: the size of images, stacked frames and memory."""

import math
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array
from GAIL.config import Config
from GAIL.spaces import Spaces
from GAIL.spaces.observations import channels_first

SMALLEST_CONVOLVED = 8
LARGEST_MAP = 12
KEYPOINT_REACH = 3.0
"""Keypoints run from minus this to this, which spreads them about as far as other features."""


class ImageLayout(NamedTuple):
    """One image of the observation, as networks see it."""

    channels_first: bool
    factor: int
    """Squares of this many pixels a side are averaged into one."""
    shape: tuple[int, int, int]
    """Height, width and channels, after that."""
    shifts: bool = True
    """False for a grid, whose cells are places around the agent."""

    @property
    def maps(self) -> list[tuple[int, int]]:
        """The size before each convolution, and after the last. Each one halves it."""
        sizes = [self.shape[:2]]
        if min(sizes[0]) >= SMALLEST_CONVOLVED:
            while len(sizes) == 1 or max(sizes[-1]) > LARGEST_MAP:
                sizes.append((-(-sizes[-1][0] // 2), -(-sizes[-1][1] // 2)))
        return sizes

    @property
    def convolutions(self) -> int:
        return len(self.maps) - 1

    def grid(self) -> Array:
        """Return the y and x of each place in the last map, as [places, 2]."""
        axes = (np.linspace(-KEYPOINT_REACH, KEYPOINT_REACH, n) for n in self.maps[-1])
        return np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, 2).astype(np.float32)

    def shrink(self, images: Array) -> Array:
        """Return stored images as uint8 [N, height, width, channels]."""
        (height, width, channels) = self.shape
        f = self.factor
        images = images[..., None] if images.ndim == 3 else images
        images = images.transpose(0, 2, 3, 1) if self.channels_first else images
        if f == 1:
            return np.ascontiguousarray(images)
        small = np.empty((len(images), *self.shape), np.uint8)
        for i, image in enumerate(images[:, : height * f, : width * f]):
            rows = image.reshape(height, f, width, f, channels).sum(axis=1, dtype=np.uint32)
            small[i] = (rows.sum(axis=2) + f * f // 2) // (f * f)
        return small


class Sensor(NamedTuple):
    """Vector columns with a structure of their own: an image, or a list of objects."""

    columns: slice
    shape: tuple[int, ...]
    """Height, width and channels, or else entities and the values of each."""

    @property
    def image(self) -> ImageLayout | None:
        return (
            ImageLayout(False, 1, (self.shape[0], self.shape[1], self.shape[2]))
            if self.shape[2:]
            else None
        )


class Encoding(NamedTuple):
    """The first three are the settings of the same names."""

    frames: int = 1
    memory: int = 0
    image_size: int = 96
    flat_sensors: bool = True
    """As in policies of format version 1, Unity's grids and BufferSensors are plain vectors."""
    objects: tuple[int, ...] = ()
    """Numeric columns that list objects: the first column, their count, and the values of each."""
    attends: bool = True
    """Objects are pooled by attention, and in format version 2 by their maximum."""
    program: str = ""
    """A user's own encoder, which then replaces those for images and objects."""
    styles: tuple[str, ...] = ()
    """Their names. The networks see which one is played."""

    @classmethod
    def of(cls, config: Config) -> "Encoding":
        return cls(config.frames, config.memory, config.image_size, flat_sensors=False)

    def sensors(self, spaces: Spaces) -> dict[str, Sensor]:
        """Their columns are counted among the numeric ones."""
        if self.program:
            return {}
        if self.objects:
            first, count, values = self.objects
            return {"objects": Sensor(slice(first, first + count * values), (count, values))}
        if self.flat_sensors:
            return {}
        spec = spaces.observation
        found = {}
        for i, (leaf, (name, columns)) in enumerate(zip(spec.leaves, spec.places, strict=True)):
            is_grid = spaces.sensors is not None and len(leaf.shape) == 3
            convolved = is_grid and min(leaf.shape[:2]) >= SMALLEST_CONVOLVED
            if name not in spec.images and leaf.size and (convolved or i in spaces.entities):
                first = int(spec.feature_plan()[0].searchsorted(columns.start))
                found[f"sensor_{i}"] = Sensor(slice(first, first + leaf.size), leaf.shape)
        return found

    def plain_columns(self, spaces: Spaces) -> list[slice]:
        """Return the stretches of one frame's vector features that belong to no such sensor."""
        if self.program:
            return []
        taken = [sensor.columns for sensor in self.sensors(spaces).values()]
        starts = [0, *(at.stop for at in taken)]
        stops = [*(at.start for at in taken), self.frame_sizes(spaces)[0]]
        return [slice(a, b) for a, b in zip(starts, stops, strict=True) if a < b]

    def images(self, spaces: Spaces) -> dict[str, ImageLayout]:
        layouts = {}
        places = [name for name, _ in spaces.observation.places]
        for name, shape in spaces.observation.images.items():
            first = channels_first(shape) and spaces.sensors is None  # Unity's are always last.
            height, width, channels = (*shape[1:], shape[0]) if first else (*shape, 1)[:3]
            factor = min(-(-max(height, width) // self.image_size), height, width)
            small = height // factor, width // factor, channels
            layouts[name] = ImageLayout(
                first, factor, small, not spaces.is_grid(places.index(name))
            )
        return layouts

    def convolves(self, spaces: Spaces) -> bool:
        if self.program:
            return '"convolve"' in self.program
        layouts = [
            *self.images(spaces).values(),
            *(s.image for s in self.sensors(spaces).values()),
        ]
        return any(layout and layout.convolutions for layout in layouts)

    def frame_sizes(self, spaces: Spaces) -> list[int]:
        """Return the number of values in one frame's vector features, and in each image."""
        numeric, _, categories = spaces.observation.feature_plan()
        pixels = [math.prod(layout.shape) for layout in self.images(spaces).values()]
        return [len(numeric) + len(categories), *pixels]

    def carried_size(self, spaces: Spaces) -> int:
        """Return the width of what a policy carries between steps, which starts as zeros.

        That is its memory, and then with several frames a 1 and the earlier frames.
        """
        earlier = (self.frames - 1) * sum(self.frame_sizes(spaces))
        return self.memory + (earlier and 1 + earlier)
