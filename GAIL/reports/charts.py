"""Matplotlib figures in one style. Labels come from users' files, so none is read as a formula."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import require

matplotlib = require("matplotlib", "views", "Drawing plots")

AGENT = "#2563c9"
EXPERT = "#e08a1e"
THIRD = "#2f9e74"
_STYLE = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa1ad",
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#eceef2",
    "legend.frameon": False,
    "svg.hashsalt": "GAIL",
}


@contextmanager
def grid(count: int, columns: int, size: tuple[float, float]) -> Iterator[tuple[Any, list[Any]]]:
    """Give a figure and its `count` axes, each of `size` inches."""
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    rows = -(-count // columns)
    with matplotlib.rc_context(_STYLE):
        figure = Figure((size[0] * columns, size[1] * rows), dpi=100, layout="constrained")
        FigureCanvasAgg(figure)
        yield figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def png(figure: Any) -> bytes:
    """Render the figure. Call this inside its `grid`."""
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=150, metadata={"Software": None})
    return file.getvalue()


def short_numbers(axis: Any) -> None:
    """Label an axis 100k, 200k and so on."""
    from matplotlib.ticker import EngFormatter

    axis.set_major_formatter(EngFormatter(sep=""))


def plotted_frames(states: Array, actions: Array) -> Iterator[Array]:
    """Yield a plot of an episode for each of its steps, with what is still to come faded."""
    parts = [("states", states), ("actions", actions)]
    shown = [(name, c.reshape(len(c), -1)[:, :10]) for name, c in parts if c.size]
    with grid(len(shown), 1, (7.2, 5.6 / len(shown))) as (figure, axes):
        for ax, (name, columns) in zip(axes, shown, strict=True):
            ax.plot(
                columns, linewidth=1.2, drawstyle="steps-post" if name == "actions" else "default"
            )
            ax.set(title=name, xlim=(0, max(len(columns) - 1, 1)))
            ax.legend(map(str, range(columns.shape[1])), loc="upper left", bbox_to_anchor=(1, 1))
        axes[-1].set_xlabel("step")
        figure.canvas.draw()
        whole = np.array(figure.canvas.buffer_rgba())[..., :3]
        boxes = [np.rint(ax.get_window_extent().extents).astype(int) for ax in axes]
    for t in range(len(states)):
        frame = whole.copy()
        for left, bottom, right, top in boxes:
            x = left + round((right - left) * t / max(len(states) - 1, 1))
            band = frame[len(frame) - top : len(frame) - bottom]
            band[:, x:right] = band[:, x:right] // 4 + 191
            band[:, x - 1 : x + 1] = 40
        yield frame
