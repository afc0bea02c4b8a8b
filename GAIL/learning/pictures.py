"""What happens to images before a network sees them: shrinking, and random shifts."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from GAIL.arrays import Columns
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.spaces.encoding import Picture


def shrunk(pictures: dict[str, Picture], columns: Columns, prefix: str = "") -> Columns:
    return columns | {prefix + k: p.shrink(columns[prefix + k]) for k, p in pictures.items()}


def shrunk_rollout(pictures: dict[str, Picture], rollout: GAILMem) -> GAILMem:
    rows, endings, record = rollout.pack()
    return GAILMem.from_pack(
        Pack(shrunk(pictures, rows), shrunk(pictures, endings, "final_"), record)
    )


def shifted(
    pictures: dict[str, Picture], rows: Columns, limit: int, rng: np.random.Generator
) -> Columns:
    """Move each row's images by a few pixels, so that few frames cannot be learned by heart.

    Edges repeat. Stacked frames, and a run of consecutive rows, move together.
    """
    rows = dict(rows)
    for name, picture in pictures.items():
        (height, width, channels), count = picture.shape, len(rows[name])
        reach = min(limit, min(height, width) // 12)
        if not (reach and picture.shifts):
            continue
        index, offsets = np.arange(count), rng.integers(2 * reach + 1, size=(2, count))
        if "follows" in rows:
            offsets = offsets[:, np.maximum.accumulate(np.where(rows["follows"], 0, index))]
        images = rows[name].reshape(count, -1, *picture.shape)
        framed = np.pad(images, [(0, 0), (0, 0), (reach, reach), (reach, reach), (0, 0)], "edge")
        lines = framed.reshape(*framed.shape[:3], -1)
        crops = sliding_window_view(lines, (height, width * channels), (2, 3))
        rows[name] = crops[index, :, offsets[0], offsets[1] * channels].reshape(rows[name].shape)
    return rows
