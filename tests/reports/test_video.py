import os
from pathlib import Path

import numpy as np

from GAIL.reports.video import write_video


def test_filming_never_forks_this_process():
    """Beside a gRPC server, as with Unity, about one fork in forty crashed."""
    forks = []
    os.register_at_fork(before=lambda: forks.append(1))
    write_video(Path("clip.mp4"), [np.zeros((40, 60, 3), np.uint8)] * 5, 30)
    assert Path("clip.mp4").stat().st_size > 0
    assert forks == []
