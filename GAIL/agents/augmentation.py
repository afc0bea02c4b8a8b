"""What happens to images before a network sees them: shrinking, and random shifts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from GAIL.data.episodes import Episodes
from GAIL.data.transitions import Seen
from GAIL.spaces.encoding import ImageLayout


def shrunk(layouts: dict[str, ImageLayout], memory: Episodes) -> Episodes:
    rows, endings, record = memory.parts()
    for name, layout in layouts.items():
        rows[name] = layout.shrink(rows[name])
        endings[f"final_{name}"] = layout.shrink(endings[f"final_{name}"])
    return Episodes(rows, endings, record)


def shifted(
    layouts: dict[str, ImageLayout], seen: Seen, limit: int, rng: np.random.Generator
) -> Seen:
    """Move each row's images by a few pixels, so that few frames cannot be learned by heart.

    Edges repeat. Stacked frames, and a run of consecutive rows, move together.
    """
    rows = dict(seen.observations)
    for name, layout in layouts.items():
        (height, width, channels) = layout.shape
        count = len(rows[name])
        reach = min(limit, min(height, width) // 12)
        if not (reach and layout.shifts):
            continue
        index = np.arange(count)
        offsets = rng.integers(2 * reach + 1, size=(2, count))
        if seen.follows is not None:
            offsets = offsets[:, np.maximum.accumulate(np.where(seen.follows, 0, index))]
        images = rows[name].reshape(count, -1, *layout.shape)
        framed = np.pad(images, [(0, 0), (0, 0), (reach, reach), (reach, reach), (0, 0)], "edge")
        lines = framed.reshape(*framed.shape[:3], -1)
        crops = sliding_window_view(lines, (height, width * channels), (2, 3))
        rows[name] = crops[index, :, offsets[0], offsets[1] * channels].reshape(rows[name].shape)
    return seen._replace(observations=rows)
