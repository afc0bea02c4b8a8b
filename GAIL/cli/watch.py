"""`gail watch`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, StyleFlags, parse
from GAIL.cli.next_steps import training_command
from GAIL.data.memory import GAILMem
from GAIL.demonstrations.watch import watch
from GAIL.envs.finding import DEFAULT_MAX_STEPS
from GAIL.terminal import say


@dataclass(frozen=True, kw_only=True)
class _Own(StyleFlags):
    run: Positional[str]
    """The run folder."""
    out: str | None = None
    """The folder to add your corrections to."""
    episodes: int | None = None
    """Stop after this many. By default, go on until the window is closed."""
    seed: int | None = None
    """The first episode's seed. By default, one that evaluation does not use."""
    controls: str | None = None
    """A TOML file that maps keys, mouse and gamepad onto the actions."""
    speed: float = 1.0
    """The game's speed. 0.5 gives you twice the time."""
    step_on_input: bool = False
    """While you play, let the game wait for each input."""
    countdown: float = 2.0
    """Seconds before each episode starts."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, _Own):
    """Watch a policy play. Press a control to take over, and Enter to hand back.

    For example: gail watch runs/lander --out demos/fixes
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "watch", arguments)

    def show(correction: GAILMem, path: Path) -> None:
        say(f"Saved a correction of {len(correction):,} steps to {path}")

    played = watch(**vars(flags), on_correction=show)
    if not (played and flags.out):
        say("To keep what you play, give --out." if played else "You did not take over.")
        return
    say(f"Saved {len(played):,} steps. Next:")
    say(f"  {training_command(played.record, Path(flags.out), flags.run)}")
