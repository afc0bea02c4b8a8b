"""`gail record`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from GAIL.cli.flags import parse
from GAIL.cli.next_steps import training_command
from GAIL.config.adapters import Adapters
from GAIL.demonstrations.record import record
from GAIL.envs.finding import DEFAULT_MAX_STEPS, short_name
from GAIL.formatting import as_return, counted
from GAIL.playing.recording import env_to_record
from GAIL.playing.run_env import folder_of
from GAIL.rollouts.collector import Episode
from GAIL.terminal import say


@dataclass(frozen=True, kw_only=True)
class _Own:
    env: str | None = None
    """A Gymnasium id, module:Id, file.py:function, unity:PATH or godot:PATH. By default, that
    of the run given as --policy or --expert, or else CartPole-v1."""
    expert: str = "scripted"
    """human, scripted, random, a run folder, an .onnx file, module:function or file.py:function."""
    policy: str | None = None
    """Let this run play, and store what the expert would do in each state, as corrections."""
    episodes: int = 10
    """How many episodes to record."""
    seed: int = 0
    """The first episode's seed. Seeds that --out already holds are skipped."""
    out: str | None = None
    """The folder to add the episodes to. By default, demos/ENV, or demos/ENV-corrections."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""
    controls: str | None = None
    """By hand: a TOML file that maps keys, mouse and gamepad onto the actions."""
    speed: float = 1.0
    """By hand: the game's speed. 0.5 gives you twice the time."""
    step_on_input: bool = False
    """By hand: let the game wait for each input."""
    countdown: float = 3.0
    """By hand: seconds before each episode starts."""


@dataclass(frozen=True, kw_only=True)
class Flags(Adapters, _Own):
    """Record demonstrations. Each episode is saved as soon as it ends.

    For example: gail record --env LunarLander-v3 --expert scripted --out demos/lander
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "record", arguments)
    env = flags.env or (None if flags.policy or folder_of(flags.expert) else "CartPole-v1")
    named = env or env_to_record(None, flags.expert, flags.policy, {}, flags.adapters()).name
    name = short_name(named or "")
    out = Path(flags.out or Path("demos", f"{name}-corrections" if flags.policy else name))
    saved: list[Episode] = []

    def show(episode: Episode, path: Path | None) -> None:
        saved.append(episode)
        say(
            f"Episode {len(saved)}: return {as_return(episode.total_reward)}, "
            f"{episode.length} steps, {path}"
        )

    by_hand = ("controls", "speed", "step_on_input", "countdown") * (flags.expert == "human")
    kept = record(
        env,
        flags.expert,
        episodes=flags.episodes,
        seed=flags.seed,
        out=out,
        env_kwargs=flags.env_kwargs,
        max_steps=flags.max_steps,
        on_episode=show,
        policy=flags.policy,
        **flags.adapters(),
        **{name: getattr(flags, name) for name in by_hand},
    )
    if not kept:
        say("No episode was finished, so nothing was saved.")
        return
    returns = kept.episode_returns()
    who = "The policy played" if flags.policy else "Saved"
    played = counted(len(returns), "episode")
    say(f"{who} {played} with a mean return of {as_return(returns.mean())}. Next:")
    say(f"  {training_command(kept.record, out, flags.policy)}")
