"""The plots of a report, as PNG data. Labels come from users' files, so none is parsed."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import require
from GAIL.runs.metrics import Rows, series

MAX_COLUMNS = 24
_WIDTH = 10.0
_MOST_CONTROLS = 6
_CONTROL_STEPS = 200
_COMPARED = {
    "mean_return": "Return of training episodes",
    "eval_return": "Return in evaluation",
    "likeness": "Likeness to the expert",
    "bc_loss": "Cloning loss",
}
_HEALTH = {
    "Discriminator": [
        (
            "Accuracy (0.5: it cannot tell)",
            {"expert_accuracy": "on expert rows", "agent_accuracy": "on agent rows"},
        ),
        ("Loss (1.39: it cannot tell)", {"disc_loss": ""}),
        (
            "Reward",
            {
                "gail_reward": "agent's rows",
                "event_reward": "events",
                "absorbing_reward": "after an end",
            },
        ),
    ],
    "Policy and critic": [
        ("Likeness to the expert", {"likeness": ""}),
        ("Entropy", {"entropy": ""}),
        ("KL step", {"kl": ""}),
        ("Share of rows clipped", {"clip_fraction": ""}),
        ("Cloning loss", {"bc_loss": ""}),
        ("Value loss", {"value_loss": ""}),
        ("Explained variance", {"explained_variance": ""}),
    ],
}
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


def episode_bars(returns: Array, lengths: Array) -> bytes:
    shown = [("Return", returns)] * bool(np.isfinite(returns).any()) + [("Length", lengths)]
    with grid(len(shown), len(shown), (_WIDTH / len(shown), 2.6)) as (figure, axes):
        for ax, (title, values) in zip(axes, shown, strict=True):
            if len(values) <= 60:
                ax.bar(range(len(values)), values, color=EXPERT)
                ax.set(title=title, xlabel="episode")
                ax.xaxis.get_major_locator().set_params(integer=True)
            else:
                ax.hist(values[np.isfinite(values)], bins=30, color=EXPERT)
                ax.set(title=title, ylabel="episodes")
        return png(figure)


def distributions(names: list[str], sides: dict[str, Array]) -> bytes:
    """Draw a histogram for each column, with the sides, `expert` and `agent`, over each other."""
    names = names[:MAX_COLUMNS]
    with grid(len(names), 4, (_WIDTH / 4, 1.7)) as (figure, axes):
        for i, (ax, name) in enumerate(zip(axes, names, strict=True)):
            columns = {side: rows[:, i].astype(np.float64) for side, rows in sides.items()}
            _histogram(ax, columns)
            ax.set(title=name[-28:], yticks=[])
            ax.spines["left"].set_visible(False)
        if len(sides) > 1:
            figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper left", ncols=2)
        return png(figure)


def controls(names: list[str], player: Array, policy: Array) -> bytes:
    """Draw each control through the start of an episode, with the player left of the policy."""
    names = names[:_MOST_CONTROLS]
    with grid(2 * len(names), 2, (_WIDTH / 2, 1.2)) as (figure, axes):
        for i, name in enumerate(names):
            axes[2 * i].sharey(axes[2 * i + 1])
            sides = (("player", player, EXPERT), ("policy", policy, AGENT))
            for ax, (side, actions, colour) in zip(axes[2 * i :], sides, strict=False):
                ax.plot(actions[:_CONTROL_STEPS, i], color=colour, drawstyle="steps-post")
                ax.set(title=f"{name[-28:]}: the {side}", xlim=(0, _CONTROL_STEPS))
        for ax in axes[-2:]:
            ax.set(xlabel="step")
        return png(figure)


def learning_curve(rows: Rows, expert_return: float | None) -> bytes:
    with grid(1, 1, (_WIDTH, 3.3)) as (figure, (ax,)):
        steps, returns = series(rows, "mean_return")
        ax.plot(steps, returns, color=AGENT, alpha=0.2, linewidth=1)
        ax.plot(steps, smoothed(returns), color=AGENT, label="training episodes")
        ax.plot(*series(rows, "eval_return"), "o", color=THIRD, label="evaluation")
        if expert_return is not None:
            ax.axhline(expert_return, color=EXPERT, linestyle="--", label="expert")
        ax.set(xlabel="env steps", ylabel="return", xlim=(0, None))
        short_numbers(ax.xaxis)
        ax.legend()
        return png(figure)


def episode_strips(returns: dict[str, list[float]], expert_return: float | None) -> bytes:
    """Draw a row of dots for each run, with its mean."""
    with grid(1, 1, (_WIDTH, 0.9 + 0.5 * len(returns))) as (figure, (ax,)):
        for i, values in enumerate(returns.values()):
            spread = np.linspace(-0.25, 0.25, len(values))
            ax.plot(values, i + spread, "o", color=_colour(i), alpha=0.5, markersize=4)
            ax.plot(
                [np.mean(values)] * 2,
                [i - 0.38, i + 0.38],
                color="#1c2230",
                label=None if i else "mean",
            )
        if expert_return is not None:
            ax.axvline(expert_return, color="#4a5366", linestyle="--", label="expert")
        ax.set_yticks(range(len(returns)), [name[-40:] for name in returns])
        ax.set(xlabel="return", ylim=(len(returns) - 0.5, -0.5))
        figure.legend(loc="outside upper right", ncols=2)
        return png(figure)


def curves_side_by_side(runs: dict[str, Rows]) -> bytes | None:
    panels = [x for x in _COMPARED if any(len(series(rows, x)[0]) for rows in runs.values())]
    if not panels:
        return None
    with grid(len(panels), 2, (_WIDTH / 2, 2.8)) as (figure, axes):
        for ax, name in zip(axes, panels, strict=True):
            lines = []
            for i, rows in enumerate(runs.values()):
                steps, values = series(rows, name)
                marker = "o" if len(values) < 10 else ""
                lines += ax.plot(steps, smoothed(values), color=_colour(i), marker=marker)
            ax.set(title=_COMPARED[name], xlabel="steps", xlim=(0, None))
            short_numbers(ax.xaxis)
        figure.legend(lines, [name[-40:] for name in runs], loc="outside upper left", ncols=3)
        return png(figure)


def _colour(i: int) -> str:
    return (AGENT, EXPERT, THIRD, "#b5489c", "#7a6a55", "#3aa6c2")[i % 6]


def health(rows: Rows) -> dict[str, bytes]:
    """Return a figure for each group of metrics that the run has."""
    figures = {}
    for group, panels in _HEALTH.items():
        present = [
            (title, lines)
            for title, lines in panels
            if any(series(rows, n)[1].any() for n in lines)
        ]
        if not present:
            continue
        with grid(len(present), 3, (_WIDTH / 3, 2.2)) as (figure, axes):
            for ax, (title, lines) in zip(axes, present, strict=True):
                for (name, label), colour in zip(
                    reversed(lines.items()), (AGENT, EXPERT), strict=False
                ):
                    steps, values = series(rows, name)
                    ax.plot(steps, smoothed(values), color=colour, label=label, linewidth=1.3)
                ax.set_title(title)
                short_numbers(ax.xaxis)
                if len(lines) > 1:
                    ax.legend()
            figures[group] = png(figure)
    return figures


def smoothed(values: Array) -> Array:
    """Return a centred moving average over a thirtieth of the values."""
    if not len(values):
        return values
    window = np.ones(len(values) // 60 * 2 + 1)
    return np.asarray(
        np.convolve(values, window, "same") / np.convolve(np.ones(len(values)), window, "same")
    )


def _histogram(ax: Any, columns: dict[str, Array]) -> None:
    everything = np.concatenate(list(columns.values()))
    values = np.unique(everything)
    low, high = np.percentile(everything, [0.2, 99.8])
    for i, (side, column) in enumerate(columns.items()):
        style = {"color": EXPERT if side == "expert" else AGENT, "label": side}
        if len(values) <= 8 or high - low < 1e-9 * max(abs(high), 1):
            shown = values[:8]
            width = 0.8 / len(columns)
            places = np.arange(len(shown)) + (i + 0.5) * width - 0.4
            ax.bar(places, [np.mean(column == value) for value in shown], width, **style)
            ax.set_xticks(range(len(shown)), [f"{value:.3g}" for value in shown])
        else:
            alpha = 0.55 if len(columns) > 1 else 1
            ax.hist(
                column.clip(low, high), 30, range=(low, high), density=True, alpha=alpha, **style
            )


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
