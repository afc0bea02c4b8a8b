"""Writes frames as MP4 or GIF, with no display."""

import itertools
import math
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import InputError, require
from GAIL.files import check_writable, replace_file, writing

_GIF_FPS = 25
_GIF_WIDTH = 480


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in (".mp4", ".gif"):
        raise InputError(f"Cannot tell the video format of {path}. End its name in .mp4 or .gif.")
    check_writable(path.parent)


def write_video(path: Path, frames: Iterable[Array], fps: float) -> None:
    """Stream frames to ffmpeg. Each is fitted to the first one's size."""
    check_video_path(path)
    ffmpeg = require("imageio_ffmpeg", "views", "Writing a video")
    # Or it starts ffmpeg with a full fork, which gRPC's threads now and then crash.
    os.environ.setdefault("IMAGEIO_FFMPEG_NO_PREVENT_SIGINT", "1")
    frames = iter(frames)
    first = next(frames)
    height, width = first.shape[:2]
    options = {"codec": "libx264", "macro_block_size": 2}
    stride = 1
    if path.suffix.lower() == ".gif":
        # Viewers slow a GIF down whose frames are too short.
        stride = math.ceil(fps / _GIF_FPS)
        palette = (
            "split[a][b];[a]palettegen=stats_mode=single[p];[b][p]paletteuse=new=1:dither=none"
        )
        scale = f"scale={min(width, _GIF_WIDTH)}:-1:flags=area"
        options = {
            "codec": "gif",
            "pix_fmt_out": "pal8",
            "macro_block_size": 1,
            "output_params": ["-vf", f"{scale},{palette}"],
        }
    with writing(path), tempfile.TemporaryDirectory() as folder:
        staged = Path(folder, f"video{path.suffix.lower()}")
        writer = ffmpeg.write_frames(
            str(staged), (width, height), fps=fps / stride, ffmpeg_log_level="error", **options
        )
        writer.send(None)
        try:
            for frame in itertools.islice(itertools.chain([first], frames), 0, None, stride):
                writer.send(np.ascontiguousarray(_fitted(frame, height, width)))
        finally:
            writer.close()
        with staged.open("rb") as video:
            replace_file(path, lambda file: shutil.copyfileobj(video, file))


def _fitted(frame: Array, height: int, width: int) -> Array:
    if frame.shape[:2] == (height, width):
        return frame[..., :3]
    rows, columns = (
        np.arange(new) * old // new for new, old in zip((height, width), frame.shape, strict=False)
    )
    return np.asarray(frame[rows][:, columns, :3])
