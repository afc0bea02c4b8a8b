"""`gail compare`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, only_json, parse, print_json
from GAIL.collecting.evaluation import DEFAULT_SEED
from GAIL.envs.finding import DEFAULT_MAX_STEPS
from GAIL.reports.comparison import CAVEAT, compare
from GAIL.terminal import printable, say


@dataclass(frozen=True, kw_only=True)
class _Own:
    runs: Positional[tuple[str, ...]]
    """Run folders or .onnx files. The others are compared with the first."""
    out: str | None = None
    """Also write this HTML page, with the runs' curves."""
    episodes: int = 50
    """How many episodes each plays."""
    seed: int = DEFAULT_SEED
    """The first episode's seed. The others count up from it."""
    success_above: float | None = None
    """Count an episode with a greater return as a success. By default, the env's flag counts."""
    json: bool = False
    """Print JSON, and nothing else."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, _Own):
    """Play the same seeds with several runs, and say which differences are more than chance.

    For example: gail compare runs/lander runs/lander-2 --out comparison.html
    """


def run(arguments: list[str]) -> None:
    options = dict(vars(parse(Flags, "compare", arguments)))
    as_json = options.pop("json")
    with only_json(as_json):
        found = compare(*options.pop("runs"), **options)
    if as_json:
        print_json(found.to_json())
        return
    say(_aligned(found.table()))
    say(f"\nEach played the same {options['episodes']} episodes. {CAVEAT}\n")
    say(_aligned(found.settings_table()) if found.settings else "No settings differ.")
    if options["out"]:
        say(f"\nWrote {options['out']}")


def _aligned(rows: list[list[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
