"""`gail replay`."""

from dataclasses import dataclass

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, parse
from GAIL.config.reading import Reading
from GAIL.demonstrations.replay import replay
from GAIL.formatting import counted
from GAIL.terminal import say


@dataclass(frozen=True, kw_only=True)
class _Own:
    path: Positional[tuple[str, ...]]
    """Files, or folders of them."""
    episodes: str | None = None
    """Which ones, counted from 0, as in 0,3,5-9. By default, all."""
    video: str | None = None
    """Write this .mp4 or .gif file, and open no window."""
    verify: bool = False
    """Run the actions again from the stored seeds, and fail at the first row that differs."""
    speed: float = 1.0
    """2 plays twice as fast."""
    out: str | None = None
    """Trim and drop episodes in the window, and save the rest into this folder."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Watch a dataset in a window, film it, or verify it against its env.

    For example: gail replay demos/lander --episodes 0-2 --video lander.mp4
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "replay", arguments)
    options = dict(vars(flags))
    episodes = replay(options.pop("path"), **options)
    if flags.verify:
        say(f"Verified: all {len(episodes)} episodes run again exactly as recorded.")
    if flags.video:
        say(f"Wrote {counted(len(episodes), 'episode')} to {flags.video}")
