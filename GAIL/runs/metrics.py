"""A run's metrics, one row a round, as CSV and for TensorBoard."""

import csv
import time
from pathlib import Path
from typing import Any, Self

import numpy as np

from GAIL.arrays import Array
from GAIL.files import append_to_file, replace_file, writing
from GAIL.runs.folder import RunFolder

Rows = list[dict[str, float]]

_FIXED = {
    "time": "seconds steps_per_second policy_lag",
    "episodes": "episodes mean_return mean_length eval_return eval_length",
    "discriminator": "disc_loss expert_accuracy agent_accuracy gradient_penalty gail_reward "
    "absorbing_reward",
    "policy": "policy_loss bc_loss entropy kl clip_fraction",
    "critic": "value_loss explained_variance",
}
"""Programs rely on these columns and tags. Any other metric gets a column when it first comes."""
_TAGS = {name: f"{group}/{name}" for group, names in _FIXED.items() for name in names.split()}


class MetricsWriter:
    """Appends rows. Those after `steps`, which a resumed run does again, are dropped first."""

    def __init__(self, run: RunFolder, steps: int) -> None:
        from tensorboard.compat.proto import event_pb2
        from tensorboard.summary.writer.record_writer import RecordWriter

        self._path = run.metrics
        self._event = event_pb2.Event
        self._rewrite([row for row in read_metrics(run.metrics) if row["steps"] <= steps])
        with writing(run.tensorboard):
            run.tensorboard.mkdir(exist_ok=True)
            events = run.tensorboard / f"events.out.tfevents.{time.time():.6f}.gail"
            self._events = RecordWriter(events.open("xb", buffering=0))
            self._add_event(0, file_version="brain.Event:2")
            # This tells TensorBoard to forget what it has from this step on.
            self._add_event(steps + 1, session_log={"status": event_pb2.SessionLog.START})

    def write(self, row: dict[str, float]) -> None:
        values = [{"tag": _TAGS.get(k, k), "simple_value": row[k]} for k in row if k != "steps"]
        with writing(self._path):
            if row.keys() <= set(self._columns):
                append_to_file(self._path, self._line(row))
            else:
                self._rewrite([*read_metrics(self._path), row])
            self._add_event(int(row["steps"]), summary={"value": values})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._events.close()

    def _rewrite(self, rows: list[dict[str, float]]) -> None:
        self._columns = list(dict.fromkeys(["steps", *_TAGS, *(k for row in rows for k in row)]))
        replace_file(self._path, "".join([",".join(self._columns) + "\n", *map(self._line, rows)]))

    def _line(self, row: dict[str, float]) -> str:
        cells = [f"{row[name]:.7g}" if name in row else "" for name in self._columns[1:]]
        return ",".join([str(int(row["steps"])), *cells]) + "\n"

    def _add_event(self, step: int, **content: Any) -> None:
        event = self._event(wall_time=time.time(), step=step, **content)
        self._events.write(event.SerializeToString())


def read_metrics(path: Path) -> list[dict[str, float]]:
    """Return the rows, each with the values that it has. A line that a kill cut off is left out."""
    text = path.read_text("utf-8-sig", errors="replace") if path.exists() else ""
    rows = []
    for row in csv.DictReader(text.split("\n")[:-1]):
        try:
            values = {k: float(cell) for k, cell in row.items() if cell and k and k.isidentifier()}
        except ValueError:
            continue
        if "steps" in values:
            rows.append(values)
    return rows


def series(rows: Rows, name: str) -> tuple[Array, Array]:
    """Return the steps at which a metric was noted, and its values."""
    pairs = np.array([(row["steps"], row[name]) for row in rows if name in row]).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]
