"""Records an expert's episodes as packs."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from GAIL.collecting.collector import Collector, Episode, check_episodes
from GAIL.collecting.experts import find_expert
from GAIL.collecting.run_env import env_of_run
from GAIL.collecting.seeds import fresh_seeds, launch_seed
from GAIL.config.adapters import Names
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.envs.interface import Env
from GAIL.envs.players import PlayerLike
from GAIL.envs.source import EnvSource
from GAIL.files import PathLike
from GAIL.policy.actors import Actor, Advised
from GAIL.terminal import logger

log = logger(__name__)

OnEpisode = Callable[[Episode, Path | None], object]


def record(
    env: EnvLike | None,
    expert: PlayerLike = "scripted",
    *,
    episodes: int = 10,
    seed: int = 0,
    out: PathLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    on_episode: OnEpisode | None = None,
    policy: PlayerLike | None = None,
    **adapters: Names,
) -> GAILMem:
    """Record episodes, and return them.

    With `out`, each is saved there as a pack as soon as it ends. Episodes are reset with `seed`,
    `seed + 1` and so on, or with the first such seeds that `out` does not hold yet. With a
    `policy`, that plays, and the expert's choices are stored as corrections.
    """
    check_episodes(episodes, seed, max_steps)
    source = env_to_record(env, expert, policy, env_kwargs, adapters)
    with ExitStack() as stack:
        opened = source.open(seed=launch_seed(out, seed), max_steps=max_steps, repeatable=True)
        stack.callback(opened.close)
        tell_notices(source, opened)
        about = source.record(opened.spaces)
        seed = stack.enter_context(fresh_seeds(out, about, seed, episodes))
        actor, about.expert = find_expert(expert, source, opened, seed)
        if policy is not None:
            actor = Advised(find_expert(policy, source, opened, seed)[0], actor)
        parts = []
        for rows, episode in play(opened, actor, about, seed, episodes, max_steps):
            path = None if out is None else rows.saveMemtoFile(out)
            parts.append(rows)
            if on_episode:
                on_episode(episode, path)
    return GAILMem.join(parts)


def env_to_record(
    env: EnvLike | None,
    expert: PlayerLike,
    policy: PlayerLike | None,
    kwargs: dict[str, Any] | None,
    adapters: Mapping[str, Any],
) -> EnvSource:
    """The run that plays lends its env. An expert's run does so only where none is named."""
    lender = expert if policy is None and env is None else policy
    return env_of_run(lender, env, kwargs, adapters)


def tell_notices(source: EnvSource, opened: Env) -> None:
    for notice in source.notices(opened):
        log.warning("%s", notice)


def play(
    env: Env, actor: Actor, about: Record, seed: int, episodes: int, max_steps: int
) -> Iterator[tuple[GAILMem, Episode]]:
    """Yield each episode as it ends."""
    collector = Collector(env, actor, seed=seed)
    collector.record = dataclasses.replace(about)
    for rows in collector.batches(episodes=episodes, size=1):
        episode = collector.episodes[-1]
        if episode.timed_out and episode.length == max_steps:
            log.warning(
                "An episode was cut short at %s steps. For longer ones, raise --max-steps.",
                f"{max_steps:,}",
            )
        yield rows, episode
