"""Checks all of a run's input, before anything is written and before TensorFlow loads."""

import dataclasses
import os
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from GAIL import recipe
from GAIL.collecting.diagnostics import warnings_about
from GAIL.collecting.recording import record, tell_notices
from GAIL.collecting.run_env import folder_of, in_order_of_run
from GAIL.config import Config
from GAIL.config.adapters import adapters_of
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.fitting import fit, guess_spaces
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs import trust
from GAIL.envs.finding import EnvLike, absolute, named_env, spaces_of
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.formats.loading import load_with_formats
from GAIL.measures.data_checks import over_the_limit
from GAIL.measures.reference import Reference, reference_of
from GAIL.policy.acting import load_policy
from GAIL.policy.file import PolicyData, read_policy
from GAIL.policy.heads import HEADS
from GAIL.policy.tracing import traced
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
from GAIL.training.placement import Placement, place
from GAIL.training.user_functions import Functions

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
    episodes: GAILMem | None
    """The chosen demonstrations, whole. The learner sees only `demos`."""
    demos: Demonstrations | None
    start: PolicyData | None
    warnings: list[str]
    """About the demonstrations."""
    encoding: Encoding
    """That of a new policy."""
    extra_reward: Callable[..., Any] | None
    player: Reference | None

    @property
    def expert_return(self) -> float | None:
        return self.player.mean_return if self.player else None


def prepare(
    config: Config,
    env: EnvLike | None,
    memory: GAILMem | None,
    resuming: bool,
    cleanup: ExitStack,
    functions: Functions,
) -> Job:
    """Load and check the demonstrations, the policy to start from, and the env.

    `env` has been named by the user, or has passed the gate. `config.env` is never opened.
    """
    earlier = folder_of(config.init_from)
    if earlier and earlier.demos.is_dir() and config.gail_weight and not (memory or config.demos):
        config, env = _inherited(config.replace(demos=[earlier.demos]), env, Record())
    label = ", ".join(config.demos) or "The GAILMem"
    with warnings_kept() as warnings:
        memory = _chosen_episodes(config, memory, label, env, resuming)
    _tell(warnings)
    if memory and not resuming:
        memory = in_order_of_run(memory, config.init_from)
    check_objective(config, memory)
    if config.head not in ("auto", *HEADS):
        raise InputError(f"The setting head is {config.head!r}. Give auto, {', '.join(HEADS)}.")
    about = memory.record if memory else Record()
    if not resuming:
        config, env = _inherited(config, env, about)
    start = load_policy(config.init_from).data if config.init_from and not resuming else None

    source = None
    placement = None
    step_limit = None
    agents = config.envs
    if opened := _opened(config, env, about, resuming):
        source, probe = opened
        cleanup.callback(probe.close)
        spaces = probe.spaces
        if not resuming:
            check_categories(spaces, start)
        step_limit = probe.step_limit
        tell_notices(source, probe)
        episodes = (
            None if memory is None else fit(memory, spaces, probe.step_limit, label, str(source))
        )
        if episodes and episodes.record.env == source.name:
            episodes.record.adapters = source.adapters.adapters()
        if config.needs.env:
            placement = place(config, source, probe, cleanup)
            agents = placement.copies * probe.agents
        elif config.evaluates:
            placement = Placement(0, 1, opened=None if source.in_step else probe)
        if not (placement and placement.opened):
            probe.close()
        config = config.replace(env=source.name, env_kwargs=source.kwargs, **vars(source.adapters))
    elif not config.needs.env and memory:
        spaces = guess_spaces(memory)
        if not resuming:  # Whoever plays it later needs them, and passes the gate then.
            config = config.replace(**about.adapters | config.adapters())
        if ignore := [key for key in config.ignore if key not in about.adapters.get("ignore", [])]:
            spaces = Spaces.of(spaces.observation.space, spaces.action.space, ignore)
        if not resuming:
            check_categories(spaces, start)
        episodes = fit(memory, spaces, None, label, "its spaces")
    else:
        raise InputError(
            f"{label} does not name its env. Give it with --env (env= in Python), or use "
            "--algo bc, which needs none."
        )

    if episodes and not resuming:
        if config.needs.env and (fault := over_the_limit(episodes, step_limit)):
            raise InputError(f"{label}: {fault}")
        warnings += _tell(warnings_about(episodes, spaces, step_limit, source))
    spaces = spaces.with_entities(config.entities)
    encoding = _encoding(config, spaces, functions, start)
    if start:
        check_policy_fits(start.spaces, spaces, config.init_from, source)
        config = shaped_like(config, start)
        spaces = dataclasses.replace(spaces, entities=start.spaces.entities)
    if resuming and source:  # A clone may meet its first env here.
        check_column_order(_column_names(config), spaces, config.out)
    if spaces.sensors is not None:
        spaces = with_action_limits(spaces, [episodes.actions] if episodes else [])
    config = _resolved(config, spaces, agents, bool(source and source.in_step))
    if config.memory and config.subsample > 1:
        raise InputError("--memory learns from consecutive steps. Leave --subsample out.")
    if not resuming:  # Its buffer is in memory already.
        check_footprint(config, spaces)
    pauses = "count" if config.memory else "drop"
    if config.keep_pauses or config.subsample > 1:
        pauses = "ignore"
    demos = Demonstrations.of(episodes, config.subsample, pauses) if episodes else None
    most_steps = min(config.eval_max_steps, step_limit or config.eval_max_steps)
    player = reference_of(episodes, most_steps) if episodes else None
    if config.surpass and demos and episodes and player:
        demos = demos.ranked(episodes.episode_returns())
        if player.mean_return is None and not resuming:
            _tell(["The demonstrations have no rewards, so they all count alike."])
    if not resuming:
        config = with_checked_head(config, spaces, demos, start)
    return Job(
        config,
        spaces,
        source,
        placement,
        episodes,
        demos,
        start,
        warnings,
        encoding,
        functions.get("extra_reward"),
        player,
    )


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
    config: Config, spaces: Spaces, functions: Functions, start: PolicyData | None
) -> Encoding:
    encoding = start.encoding if start else config.encoding
    if config.entities and config.encoder:
        raise InputError("--entities has no effect with --encoder. Choose one.")
    if start and not {*spaces.entities} <= {*start.spaces.entities} and config.entities:
        raise InputError(
            f"{config.init_from} has other --entities. Leave out that, or --init-from."
        )
    if "encoder" not in functions:
        return encoding
    frames = encoding.frames
    images = [(*x.shape[:2], frames * x.shape[2]) for x in encoding.images(spaces).values()]
    program = traced(functions["encoder"], frames * encoding.frame_sizes(spaces)[0], images)
    if start and program != encoding.program:
        raise InputError(f"{config.init_from} has another encoder. Leave out one or the other.")
    return encoding._replace(program=program)


def _tell(warnings: list[str]) -> list[str]:
    for warning in warnings:
        log.warning("Warning: %s", warning)
    return warnings


def _opened(
    config: Config, env: EnvLike | None, about: Record, resuming: bool
) -> tuple[EnvSource, Env] | None:
    """Open one copy of the env. Cloning does without one that only the demonstrations name."""
    if not config.needs.env and resuming and env is None:
        return None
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
    each = max(STEPS_PER_AGENT, -(-batches * config.batch_size // agents))
    return config.replace(
        demos=[os.fspath(Path(path).resolve()) for path in config.demos],
        init_from=config.init_from and Path(config.init_from).resolve(),
        round_steps=config.round_steps or (agents * each if config.needs.env else CLONING_ROUND),
        epochs=config.epochs or (recipe.EPOCHS if config.needs.env else _passes(config, spaces)),
        updates_per_step=config.updates_per_step or min(max(30_000 / config.steps, 1), 2),
    )


def cloning_config(config: Config, spaces: Spaces, steps: int) -> Config:
    """Return the settings with which a run of any algorithm clones."""
    if not config.needs.env:
        return config.replace(steps=steps)
    own = {"batch_size": None, "learning_rate": None, "epochs": _passes(config, spaces)}
    return config.replace(algo="bc", steps=steps, round_steps=CLONING_ROUND, **own)


def _passes(config: Config, spaces: Spaces) -> int:
    return 4 if config.encoding.convolves(spaces) else 10


def _chosen_episodes(
    config: Config, memory: GAILMem | None, label: str, env: EnvLike | None, resuming: bool
) -> GAILMem | None:
    if memory is None and config.demos:
        spaces = partial(spaces_of, env, config.env_kwargs, config.adapters())
        memory = load_with_formats(
            config.demos, False, config.action_offset, config.columns, spaces
        )[0]
    if memory is None and env is None and not resuming:
        memory = record(STARTER_ENV, episodes=5)
    if not (memory and config.demo_episodes):
        return memory
    if config.demo_episodes > (available := len(memory.episode_slices())):
        raise InputError(
            f"--demo-episodes is {config.demo_episodes}, but {label} has only {available}. "
            "Ask for fewer, or record more."
        )
    return memory.select_episodes(range(config.demo_episodes))
