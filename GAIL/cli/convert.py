"""`gail convert`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, parse
from GAIL.config.reading import Reading
from GAIL.data.record import describe_reading
from GAIL.demonstrations.convert import Format, convert
from GAIL.formatting import counted
from GAIL.terminal import say


@dataclass(frozen=True, kw_only=True)
class _Own:
    paths: Positional[tuple[str, ...]]
    """Files, or folders of them, in any format that GAIL reads."""
    out: str
    """A folder, or a file that ends in .csv or .npz. Nothing is overwritten."""
    format: Format | None = None
    """By default csv for a .csv file, and otherwise pack."""
    episodes: str | None = None
    """Keep these, counted from 0, as in 0,3,5-9."""
    drop: str | None = None
    """Leave these out."""
    trim: tuple[str, ...] = ()
    """The steps to keep of an episode, counted from 0, as in 3:20-150, 4:-90 or all:10-"""
    rerecord: bool = False
    """Play the stored seeds and actions in --env, a changed game, and keep what it shows now."""
    min_return: float | None = None
    """Keep episodes with at least this return."""
    max_return: float | None = None
    """Keep episodes with at most this return."""
    min_length: int | None = None
    """Keep episodes with at least this many steps."""
    max_length: int | None = None
    """Keep episodes with at most this many steps."""
    mend: bool = False
    """Run the actions in --env, to correct states that were logged after their action, to mark
    missing episode ends, and to drop rows past them."""
    trust_pickle: bool = False
    """Read pickled data. This runs any code in the file."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Merge, select and trim episodes, and write them as a pack, CSV or a Minari dataset.

    For example: gail convert demos/lander --min-return 200 --out demos/best
    """


def run(arguments: list[str]) -> None:
    path, memory = convert(**vars(parse(Flags, "convert", arguments)))
    for line in describe_reading(memory.record.read_as):
        say(f"Read as {line}")
    episodes = counted(len(memory.episode_slices()), "episode")
    say(f"Wrote {episodes}, {len(memory):,} steps, to {path}")
