"""Shows progress: a bar on a terminal, one line in a notebook, and plain lines elsewhere."""

import sys
import time
from datetime import timedelta
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from GAIL.formatting import as_return
from GAIL.terminal import printable

_LINE_SECONDS = 5.0


class ProgressDisplay:
    def __init__(self, steps: int, expert_return: float | None, quiet: bool) -> None:
        self._expert_return = expert_return
        self._console = Console(
            stderr=True, quiet=quiet, highlight=False, markup=False, force_jupyter=False
        )
        columns = BarColumn(16), TaskProgressColumn(), TextColumn("{task.description}")
        self._cell = None if quiet else _notebook_line()
        self._live = self._console.is_terminal and not (quiet or self._cell)
        self._bar = Progress(
            *columns, console=self._console, refresh_per_second=4, disable=not self._live
        )
        self._task = self._bar.add_task("starting TensorFlow", total=None, completed=steps)
        self._printed = 0.0

    def __enter__(self) -> Self:
        if self._live:
            self._bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._live:
            self._bar.stop()

    def say(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def show_stage(self, text: str) -> None:
        """Show work that comes before the steps."""
        if self._live:
            self._bar.update(self._task, description=text)
        else:
            self._show_line(text)

    def show(
        self,
        steps: int,
        end: int | None,
        rate: float | None,
        recent_return: float | None,
        figures: dict[str, float | None],
    ) -> None:
        """Show a round. Until the `end` is known, the bar pulses and the steps are counted."""
        count = f"{steps:,}/{end:,} steps" if end else f"{steps:,} steps"
        parts = [f"{rate:,.0f} steps/s"] if rate else []
        if rate and end:
            parts.append(f"{timedelta(seconds=round((end - steps) / rate))} left")
        if recent_return is not None:
            expert = (
                "" if self._expert_return is None else f" (expert {as_return(self._expert_return)})"
            )
            parts.append(f"return {as_return(recent_return)}{expert}")
        parts += [f"{name} {value:.2f}" for name, value in figures.items() if value is not None]
        if self._live:
            text = "  ".join(parts if end else [count, *parts])
            self._bar.update(self._task, total=end, completed=steps, description=text)
        else:
            self._show_line("  ".join([count, *parts]), last=steps == end)

    def _show_line(self, text: str, last: bool = False) -> None:
        """A notebook's line is replaced, and a log's are added."""
        if not last and time.monotonic() - self._printed < (0.25 if self._cell else _LINE_SECONDS):
            return
        self._printed = time.monotonic()
        if self._cell:
            self._cell.update({"text/plain": text}, raw=True)
        else:
            self.say(text)


def _notebook_line() -> Any:
    """Return an output that can be updated, if this is a notebook's kernel."""
    ipython = sys.modules.get("IPython")
    if not (ipython and hasattr(ipython.get_ipython(), "kernel")):
        return None
    return ipython.display.display({"text/plain": "starting TensorFlow"}, raw=True, display_id=True)
