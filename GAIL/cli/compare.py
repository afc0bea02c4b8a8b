"""`gail compare`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, PlayFlags, only_json, parse, print_json
from GAIL.config.reading import Reading
from GAIL.envs.finding import DEFAULT_MAX_STEPS
from GAIL.formats.loading import load_demos
from GAIL.playing.scoring import DEFAULT_SEED
from GAIL.reports.comparison import compare
from GAIL.terminal import printable, say


@dataclass(frozen=True, kw_only=True)
class _Own(PlayFlags):
    runs: Positional[tuple[str, ...]]
    """Runs, folders of seeds, .onnx files, scripted, random or file.py:function. The others are
    compared with the first."""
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
    demos: tuple[str, ...] = ()
    """What to measure likeness to. By default, each run's own demonstrations."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Play the same seeds with several runs, and say which differences are more than chance.

    For example: gail compare runs/lander runs/lander-2 --out comparison.html
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "compare", arguments)
    demos = load_demos(flags.demos, flags.columns, flags.action_offset) if flags.demos else None
    with only_json(flags.json):
        found = compare(
            *flags.runs,
            env=flags.env,
            episodes=flags.episodes,
            seed=flags.seed,
            out=flags.out,
            deterministic=flags.greedy,
            max_steps=flags.max_steps,
            env_kwargs=flags.env_kwargs,
            success_above=flags.success_above,
            demos=demos,
            **flags.adapters(),
        )
    if flags.json:
        print_json(found.to_json())
        return
    say(_aligned(found.table()))
    say(f"\n{found.scope}\n")
    say(_aligned(found.settings_table()) if found.settings else "No settings differ.")
    if flags.out:
        say(f"\nWrote {flags.out}")


def _aligned(rows: list[list[str]]) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
