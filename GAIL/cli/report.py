"""`gail report`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, parse
from GAIL.config.reading import Reading
from GAIL.terminal import say


@dataclass(frozen=True, kw_only=True)
class _Own:
    path: Positional[str]
    """A run folder, or a dataset."""
    out: str = "report.html"
    """The page to write."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Write one self-contained HTML page about a dataset or a run.

    For example: gail report runs/lander --out lander.html
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "report", arguments)

    from GAIL.reports.reporting import report

    say(f"Wrote {report(**vars(flags))}")
