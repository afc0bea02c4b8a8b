"""`gail report`."""

from dataclasses import dataclass, field
from typing import Any

from tyro.conf import Positional

from GAIL.cli.flags import parse
from GAIL.terminal import say


@dataclass(frozen=True)
class Flags:
    """Write one self-contained HTML page about a dataset or a run.

    For example: gail report runs/lander --out lander.html
    """

    path: Positional[str]
    """A run folder, or a dataset."""
    out: str = "report.html"
    """The page to write."""
    env: str | None = None
    """The env to check a dataset against, or to film a run's policy in."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "report", arguments)

    from GAIL.reports.reporting import report

    say(f"Wrote {report(**vars(flags))}")
