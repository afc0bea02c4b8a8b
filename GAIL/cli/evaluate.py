"""`gail evaluate`."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tyro.conf import Positional

from GAIL.cli.flags import only_json, parse, print_json
from GAIL.collecting.evaluation import DEFAULT_SEED, env_of_run, evaluate
from GAIL.envs.finding import DEFAULT_MAX_STEPS
from GAIL.figures import as_return
from GAIL.policy.acting import load_policy
from GAIL.reports.film import policy_clip
from GAIL.reports.video import check_video_path, write_video
from GAIL.terminal import say


@dataclass(frozen=True)
class Flags:
    """Score a run's policy.

    For example: gail evaluate runs/hopper --episodes 50
    """

    run: Positional[str]
    """The run folder."""
    episodes: int = 20
    """How many episodes to play."""
    seed: int = DEFAULT_SEED
    """The first episode's seed. The others count up from it."""
    json: bool = False
    """Print JSON, and nothing else."""
    video: str | None = None
    """Also film the first few episodes, to this .mp4 or .gif file."""
    video_episodes: int = 3
    """How many to film."""
    env: str | None = None
    """By default, the env that the run was trained in."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""
    stochastic: bool = False
    """Sample actions as in training, instead of taking the most likely."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "evaluate", arguments)
    if flags.video:
        check_video_path(Path(flags.video))
    with only_json(flags.json):
        result = evaluate(
            flags.run,
            flags.env,
            episodes=flags.episodes,
            seed=flags.seed,
            deterministic=not flags.stochastic,
            max_steps=flags.max_steps,
            env_kwargs=flags.env_kwargs,
        )
        if flags.video:
            _film(flags, Path(flags.video))
    if flags.json:
        print_json(result.to_json())
        return
    say(
        f"Mean return {as_return(result.mean_return)} +/- {as_return(result.std_return)} over "
        f"{len(result.returns)} episodes (from {as_return(min(result.returns))} to "
        f"{as_return(max(result.returns))})"
    )
    if result.expert_return is not None:
        say(f"The expert's: {as_return(result.expert_return)}")
    if result.capped:
        say(f"{result.capped} were cut short at --max-steps {flags.max_steps}.")


def _film(flags: Flags, path: Path) -> None:
    policy = load_policy(flags.run, not flags.stochastic, flags.seed)
    seeds = range(flags.seed, flags.seed + min(flags.episodes, max(flags.video_episodes, 1)))
    clip = policy_clip(
        policy, env_of_run(flags.run, flags.env, flags.env_kwargs), seeds, flags.max_steps
    )
    write_video(path, clip.frames, clip.fps)
    say(f"Filmed {len(seeds)} episodes to {path}")
