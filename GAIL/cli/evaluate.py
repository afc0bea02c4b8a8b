"""`gail evaluate`."""

from dataclasses import dataclass
from pathlib import Path

from tyro.conf import Positional

from GAIL.cli.flags import EnvFlags, PlayFlags, StyleFlags, only_json, parse, print_json
from GAIL.config.reading import Reading
from GAIL.envs.finding import DEFAULT_MAX_STEPS
from GAIL.errors import InputError
from GAIL.files import check_writable
from GAIL.formats.loading import load_demos
from GAIL.formatting import as_return, counted
from GAIL.playing.predicting import evaluate_offline
from GAIL.playing.run_env import env_of_run, folder_of
from GAIL.playing.scoring import DEFAULT_SEED, Evaluation, evaluate, player_of
from GAIL.reports.film import policy_clip
from GAIL.reports.video import check_video_path, write_video
from GAIL.reports.worst import Worst
from GAIL.runs.tables import as_lines, feel_table, outcome_table
from GAIL.terminal import say

_WORST_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class _Own(StyleFlags, PlayFlags):
    run: Positional[str]
    """The run folder, or an .onnx file together with --env."""
    episodes: int = 20
    """How many episodes to play."""
    seed: int = DEFAULT_SEED
    """The first episode's seed. The others count up from it."""
    success_above: float | None = None
    """Count an episode with a greater return as a success. By default, the env's flag counts."""
    json: bool = False
    """Print JSON, and nothing else."""
    video: str | None = None
    """Also film the first few episodes, to this .mp4 or .gif file."""
    worst: str | None = None
    """Also film the worst few, into this folder."""
    video_episodes: int = 3
    """How many to film."""
    demos: tuple[str, ...] = ()
    """What to measure likeness to. By default, the run's own demonstrations. With no env, say
    instead how well the policy predicts these."""
    offline: bool = False
    """Predict --demos even though the run has an env."""
    max_steps: int = DEFAULT_MAX_STEPS
    """The step at which an episode is cut short."""


@dataclass(frozen=True, kw_only=True)
class Flags(EnvFlags, Reading, _Own):
    """Score a run's policy.

    For example: gail evaluate runs/hopper --episodes 50
    """


def run(arguments: list[str]) -> None:
    flags = parse(Flags, "evaluate", arguments)
    folder = folder_of(flags.run)
    has_env = flags.env or not folder or folder.read_config().env
    if flags.offline or (flags.demos and not has_env):
        _predict(flags)
        return
    if flags.video:
        check_video_path(Path(flags.video))
    if flags.worst:
        check_writable(Path(flags.worst))
    worst = Worst(max(flags.video_episodes, 1))
    with only_json(flags.json):
        result = evaluate(
            flags.run,
            flags.env,
            episodes=flags.episodes,
            seed=flags.seed,
            deterministic=flags.greedy,
            max_steps=flags.max_steps,
            env_kwargs=flags.env_kwargs,
            success_above=flags.success_above,
            demos=load_demos(flags.demos, flags.columns, flags.action_offset)
            if flags.demos
            else None,
            on_play=worst.add if flags.worst else None,
            style=flags.style,
            skill=flags.skill,
            **flags.adapters(),
        )
        if not flags.json:
            _tell(result, flags)
        _film(flags, worst)
    if flags.json:
        print_json(result.to_json())


def _predict(flags: Flags) -> None:
    if not flags.demos:
        raise InputError("--offline predicts recordings. Give some unseen ones with --demos.")
    with only_json(flags.json):
        demos = load_demos(flags.demos, flags.columns, flags.action_offset)
        found = evaluate_offline(flags.run, demos, flags.style)
    if flags.json:
        print_json(found.to_json())
        return
    fits = found.policy, found.usual_action, found.last_action
    names = "choices that are right", "variance of the values that is explained"
    rows = [
        [name, *(f"{max(share or 0, 0):.0%}" for share in shares)]
        for name, *shares in zip(names, *fits, strict=True)
        if None not in shares
    ]
    say(
        "\n".join(
            as_lines([[f"In {found.rows:,} unseen rows", "policy", "usual", "repeat"], *rows])
        )
    )
    say("The baselines are the usual action, and repeating the last one.")
    if found.seen_episodes:
        say(f"Left out {counted(found.seen_episodes, 'episode')} that the run learned from.")
    say("This does not show whether it recovers from its own mistakes. Only play does.")


def _tell(result: Evaluation, flags: Flags) -> None:
    returns = result.returns
    say(
        f"Mean return {as_return(result.mean_return)} +/- {as_return(result.std_return)} over "
        f"{len(returns)} episodes (from {as_return(min(returns))} to {as_return(max(returns))})"
    )
    if result.expert_return is not None:
        say(f"The expert's: {as_return(result.expert_return)}")
    if result.interval and result.std_return:
        say(f"With 95% confidence, the true mean is {' to '.join(map(as_return, result.interval))}")
    if result.successes is not None:
        say(f"Succeeded in {sum(result.successes)} of {len(returns)} ({result.success_rate:.0%})")
    if result.likeness is not None:
        say(f"Likeness to the expert: {result.likeness:.2f}, where random play is 0")
    if result.std_return and None not in result.seeds:
        lowest = sorted(zip(returns, result.seeds, strict=True))[:_WORST_SHOWN]
        say("The worst: " + ", ".join(f"{as_return(x)} with seed {seed}" for x, seed in lowest))
    if result.capped:
        say(f"{result.capped} were cut short at --max-steps {flags.max_steps}.")
    for table in filter(None, (outcome_table(result.outcomes), feel_table(result.feel))):
        say("\n".join(["", *as_lines(table)]))


def _film(flags: Flags, worst: Worst) -> None:
    source = env_of_run(flags.run, flags.env, flags.env_kwargs, flags.adapters())
    if flags.video:
        player = player_of(flags.run, flags.greedy, flags.seed, flags.style, flags.skill)
        seeds = range(flags.seed, flags.seed + min(flags.episodes, max(flags.video_episodes, 1)))
        clip = policy_clip(player, source, seeds, flags.max_steps)
        write_video(Path(flags.video), clip.frames, clip.fps)
        say(f"Filmed {counted(len(seeds), 'episode')} to {flags.video}")
    for path, total in worst.film(source, Path(flags.worst)) if flags.worst else []:
        say(f"Filmed the episode with return {as_return(total)} to {path}")
