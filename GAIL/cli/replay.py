"""`gail replay`."""

from dataclasses import dataclass, field
from typing import Any

from tyro.conf import Positional

from GAIL.cli.flags import parse
from GAIL.terminal import say
from GAIL.window.replay_command import replay


@dataclass(frozen=True)
class Flags:
    """Watch a dataset in a window, film it, or verify it against its env.

    For example: gail replay demos/lander --episodes 0-2 --video lander.mp4
    """

    path: Positional[tuple[str, ...]]
    """Files, or folders of them."""
    env: str | None = None
    """By default, the env that the data names."""
    episodes: str | None = None
    """Which ones, counted from 0, as in 0,3,5-9. By default, all."""
    video: str | None = None
    """Write this .mp4 or .gif file, and open no window."""
    verify: bool = False
    """Run the actions again from the stored seeds, and fail at the first row that differs."""
    speed: float = 1.0
    """2 plays twice as fast."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "replay", arguments)
    options = dict(vars(flags))
    episodes = replay(options.pop("path"), **options)
    if flags.verify:
        say(f"Verified: all {len(episodes)} episodes run again exactly as recorded.")
    if flags.video:
        say(f"Wrote {len(episodes)} episodes to {flags.video}")
