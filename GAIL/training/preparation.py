"""Checks all of a run's input, before anything is written and before TensorFlow loads."""

import dataclasses
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.config import Config
from GAIL.config.adapters import adapters_of
from GAIL.data.checks import over_the_limit
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes, in_style, styles_of
from GAIL.data.fitting import fit, guess_spaces
from GAIL.data.record import Record
from GAIL.envs import trust
from GAIL.envs.finding import EnvLike, absolute, named_env, spaces_of
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.evaluation.reference import Reference, reference_of
from GAIL.formats.loading import load_with_formats
from GAIL.playing.diagnostics import warnings_about
from GAIL.playing.recording import record, tell_notices
from GAIL.playing.run_env import folder_of, in_order_of_run
from GAIL.policy.acting import load_policy
from GAIL.policy.file import PolicyData, read_policy
from GAIL.policy.program import traced
from GAIL.rollouts.placement import Placement, place
from GAIL.runs.folder import RunFolder
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding
from GAIL.spaces.fitting import check_column_order, check_policy_fits
from GAIL.spaces.unity import with_action_limits
from GAIL.terminal import logger, warnings_kept
from GAIL.training.checks import (
    check_categories,
    check_footprint,
    check_objective,
    shaped_like,
    with_checked_head,
)
from GAIL.training.growing import can_grow, grown
from GAIL.training.request import Request
from GAIL.training.styles import as_one_style, style_names

log = logger(__name__)

STARTER_ENV = "CartPole-v1"
STEPS_PER_AGENT = 64
CLONING_ROUND = 2048
_LAUNCH_SEEDS = 2**30


@dataclass(frozen=True)
class Job:
    """A run's checked input."""

    config: Config
    spaces: Spaces
    source: EnvSource | None
    placement: Placement | None
    """None where there is no env. Cloning alone has one only to judge its policy in."""
    episodes: Episodes | None
    """The chosen demonstrations, whole. The learner sees only `demos`."""
    demos: Demonstrations | None
    players: list[Reference]
    """For each style."""
    fps: float
    extra_reward: Callable[..., Any] | None
    encoding: Encoding
    """That of a new policy."""
    round_is_open: bool
    """The user left a round's length to the recipe."""
    start: PolicyData | None = None
    warnings: Sequence[str] = ()
    """About the demonstrations."""

    @property
    def expert_return(self) -> float | None:
        returns: list[Any] = [player.mean_return for player in self.players]
        return None if not returns or None in returns else sum(returns) / len(returns)


class _Setting(NamedTuple):
    """Where a run takes place: its env, if it has one, and the demonstrations fitted to that."""

    config: Config
    spaces: Spaces
    episodes: Episodes | None
    source: EnvSource | None = None
    placement: Placement | None = None
    step_limit: int | None = None
    agents: int = 1
    fps: float = 30.0


def new_job(request: Request, cleanup: ExitStack) -> Job:
    """Load and check the demonstrations, the policy to start from, and the env."""
    config, given, env, episodes, _ = request
    encoder = request.function("encoder")
    earlier = folder_of(config.init_from)
    if earlier and earlier.demos.is_dir() and config.gail_weight and not (episodes or config.demos):
        config, env = _inherited(config.replace(demos=[earlier.demos]), env, Record())
    with warnings_kept() as warnings:
        episodes = _chosen_episodes(config, episodes, env)
    _tell(warnings)
    episodes = episodes and in_order_of_run(episodes, config.init_from)
    check_objective(config, episodes)
    about = episodes.record if episodes else Record()
    config, env = _inherited(config, env, about)
    start = load_policy(config.init_from).data if config.init_from else None

    if episodes and not (config.styles or (start and start.encoding.styles)):
        episodes, blended = as_one_style(episodes.closed(), config.demos)
        warnings += _tell(blended)
    styles = style_names(config, episodes, start)

    if opened := _opened(config, env, about):
        setting = _with_env(config, *opened, episodes, cleanup)
    else:  # Whoever plays it later needs the adapters, and passes the gate then.
        setting = _without_env(config.replace(**about.adapters | config.adapters()), episodes)
    config, spaces, episodes, source, _, step_limit, *_ = setting
    check_categories(spaces, start)
    if episodes and config.needs.env and (fault := over_the_limit(episodes, step_limit)):
        raise InputError(f"{_label(config)}: {fault}")
    if episodes:
        warnings += _tell(warnings_about(episodes, spaces, step_limit, source))
    spaces = spaces.with_entities(config.entities)
    encoding = _encoding(config, spaces, encoder, start)._replace(styles=styles)
    if start and not start.spaces.same_layout(spaces) and can_grow(start, spaces):
        config = config.replace(humanlike=config.humanlike or bool(start.timing.hands))
        start = grown(start, spaces, Demonstrations.of(episodes) if episodes else None)
        log.warning("The game has gained values or keys. %s is carried over.", config.init_from)
    if start:
        check_policy_fits(start.spaces, spaces, config.init_from, source)
        config = shaped_like(config, given, start)
        has_hands = start.timing.hands and not config.needs.replay  # Those need no measuring.
        check_objective(config.replace(humanlike=config.humanlike and not has_hands), episodes)
        spaces = dataclasses.replace(spaces, entities=start.spaces.entities)
    job = _job(setting._replace(config=config, spaces=spaces), request)
    check_footprint(job.config, job.spaces)
    if config.surpass and job.episodes and job.expert_return is None:
        _tell(["The demonstrations have no rewards, so they all count alike."])
    config = with_checked_head(job.config, job.spaces, job.demos, start)
    return dataclasses.replace(
        job, config=config, start=start, warnings=warnings, encoding=encoding
    )


def resumed_job(request: Request, cleanup: ExitStack) -> Job:
    """Open the env of a run that has learned something. Its input was checked when it began."""
    config, _, env, episodes, _ = request
    about = episodes.record if episodes else Record()
    if env is not None and (opened := _opened(config, env, about)):
        setting = _with_env(config, *opened, episodes, cleanup)
        check_column_order(_column_names(config), setting.spaces, config.out)  # As a clone's may.
    else:
        check_objective(config, episodes)
        setting = _without_env(config, episodes)
    return _job(setting._replace(spaces=setting.spaces.with_entities(config.entities)), request)


def _with_env(
    config: Config, source: EnvSource, probe: Env, episodes: Episodes | None, cleanup: ExitStack
) -> _Setting:
    cleanup.callback(probe.close)
    tell_notices(source, probe)
    step_limit = probe.step_limit
    if episodes is not None:
        episodes = source.fitted(episodes, probe, _label(config))
        if episodes.record.env == source.name:
            episodes.record.adapters = source.adapters.adapters()
    placement = None
    if config.needs.env:
        placement = place(config, source, probe, cleanup)
    elif config.evaluates:
        placement = Placement(0, 1, opened=None if source.in_step else probe)
    if not (placement and placement.opened):
        probe.close()
    config = config.replace(env=source.name, env_kwargs=source.kwargs, **vars(source.adapters))
    agents = placement.copies * probe.agents if placement else 1
    return _Setting(
        config, probe.spaces, episodes, source, placement, step_limit, agents, probe.fps
    )


def _without_env(config: Config, episodes: Episodes | None) -> _Setting:
    if config.needs.env or not episodes:
        raise InputError(
            f"{_label(config)} does not name its env. Give it with --env (env= in Python), or use "
            "--algo bc, which needs none."
        )
    spaces = guess_spaces(episodes)
    left_out = episodes.record.adapters.get("ignore", [])
    if ignore := [key for key in config.ignore if key not in left_out]:
        spaces = Spaces.of(spaces.observation.space, spaces.action.space, ignore)
    return _Setting(config, spaces, fit(episodes, spaces, None, _label(config), "its spaces"))


def _job(setting: _Setting, request: Request) -> Job:
    config, spaces, episodes, source, placement, step_limit, agents, fps = setting
    if spaces.sensors is not None:
        spaces = with_action_limits(spaces, [episodes.actions] if episodes else [])
    config = _resolved(config, spaces, agents, bool(source and source.in_step))
    demos = None
    players = []
    if episodes:
        pauses = "count" if config.memory else "drop"
        if config.keep_pauses or config.subsample > 1:
            pauses = "ignore"
        demos = Demonstrations.of(episodes, config.subsample, pauses)
        demos = demos.ranked(episodes.episode_returns()) if config.surpass else demos
        limit = min(config.eval_max_steps, step_limit or sys.maxsize)
        styles = range(styles_of(episodes).max() + 1)
        players = [reference_of(in_style(episodes, style), limit) for style in styles]
    reward = request.function("extra_reward")
    return Job(
        config,
        spaces,
        source,
        placement,
        episodes,
        demos,
        players,
        fps,
        reward,
        Encoding.of(config),
        not setting.config.round_steps,
    )


def _label(config: Config) -> str:
    return ", ".join(config.demos) or "The GAILMem"


def _column_names(config: Config) -> dict[str, list[str]]:
    try:
        return read_policy(RunFolder(Path(str(config.out))).policy).spaces.names
    except InputError:  # Resuming is also how a damaged policy is restored.
        return {}


def _inherited(config: Config, env: EnvLike | None, about: Record) -> tuple[Config, EnvLike | None]:
    """Take from `--init-from` what neither the user nor the demonstrations say of the same env."""
    if not (folder := folder_of(config.init_from)):
        return config, env
    earlier = folder.read_config()
    if env is None and not about.env and earlier.env and config.needs.env:
        env = trust.env_named_by(folder.path, earlier.env, earlier.env_kwargs)
        config = config.replace(env_kwargs=earlier.env_kwargs | config.env_kwargs)
    named = absolute(env) if isinstance(env, str) else about.env if env is None else None
    stored = earlier.adapters() if named == earlier.env else {"ignore": list(earlier.ignore)}
    said = config.adapters() | about.adapters
    taken = {key: names for key, names in stored.items() if key not in said}
    trust.check_adapters(folder.path, adapters_of(taken))
    return config.replace(**taken), env


def _encoding(
    config: Config, spaces: Spaces, encoder: Callable[..., Any] | None, start: PolicyData | None
) -> Encoding:
    encoding = start.encoding if start else Encoding.of(config)
    if config.entities and config.encoder:
        raise InputError("--entities has no effect with --encoder. Choose one.")
    if start and not {*spaces.entities} <= {*start.spaces.entities} and config.entities:
        raise InputError(
            f"{config.init_from} has other --entities. Leave out that, or --init-from."
        )
    if not encoder:
        return encoding
    frames = encoding.frames
    images = [(*x.shape[:2], frames * x.shape[2]) for x in encoding.images(spaces).values()]
    program = traced(encoder, frames * encoding.frame_sizes(spaces)[0], images)
    if start and program != encoding.program:
        raise InputError(f"{config.init_from} has another encoder. Leave out one or the other.")
    return encoding._replace(program=program)


def _tell(warnings: list[str]) -> list[str]:
    for warning in warnings:
        log.warning("Warning: %s", warning)
    return warnings


def _opened(config: Config, env: EnvLike | None, about: Record) -> tuple[EnvSource, Env] | None:
    """Open one copy of the env. Cloning does without one that only the demonstrations name."""
    try:
        if not (source := named_env(env, config.env_kwargs, about, config.adapters())):
            return None
        source = source.for_copies()
        probe = source.open(seed=_LAUNCH_SEEDS + config.seed % 2**29)
    except InputError:
        if not config.needs.env and env is None and not config.adapters().keys() - {"ignore"}:
            return None
        raise
    return source.knowing(probe), probe


def _resolved(config: Config, spaces: Spaces, agents: int, in_step: bool) -> Config:
    """Fill in the defaults that follow from the env and the budget."""
    # An env of Python's with few agents is still quick, and small rounds would be mostly overhead.
    batches = 2 if in_step or spaces.sensors is not None or config.needs.replay else 8
    each = max(STEPS_PER_AGENT, -(-batches * config.tuned.batch_size // agents))
    return config.replace(
        demos=[os.fspath(Path(path).resolve()) for path in config.demos],
        init_from=config.init_from and Path(config.init_from).resolve(),
        round_steps=config.round_steps or (agents * each if config.needs.env else CLONING_ROUND),
        epochs=config.epochs or (recipe.EPOCHS if config.needs.env else _passes(config, spaces)),
    )


def cloning_config(config: Config, spaces: Spaces, steps: int) -> Config:
    """Return the settings with which a run of any algorithm clones."""
    if not config.needs.env:
        return config.replace(steps=steps)
    own = {"batch_size": None, "learning_rate": None, "epochs": _passes(config, spaces)}
    return config.replace(algo="bc", steps=steps, round_steps=CLONING_ROUND, **own)


def _passes(config: Config, spaces: Spaces) -> int:
    return 4 if Encoding.of(config).convolves(spaces) else 10


def _chosen_episodes(
    config: Config, memory: Episodes | None, env: EnvLike | None
) -> Episodes | None:
    if memory is None and config.demos:
        spaces = partial(spaces_of, env, config.env_kwargs, config.adapters())
        memory = load_with_formats(
            config.demos, False, config.action_offset, config.columns, spaces, len(config.demos) > 1
        )[0]
    if memory is None and env is None:
        memory = record(STARTER_ENV, episodes=5)
    if not (memory and config.demo_episodes):
        return memory
    earlier = folder_of(config.init_from)
    apart = config.styles or bool(earlier and earlier.read_config().styles)
    styles = styles_of(memory)[[at.start for at in memory.episode_slices()]] * apart
    if config.demo_episodes > (available := np.bincount(styles).min()):
        raise InputError(
            f"--demo-episodes is {config.demo_episodes}, but {_label(config)} has only "
            f"{available}. Ask for fewer, or record more."
        )
    each = (np.flatnonzero(styles == x)[: config.demo_episodes] for x in np.unique(styles))
    return memory.select_episodes(np.concatenate(list(each)))
