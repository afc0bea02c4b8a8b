"""Records an expert's episodes as packs."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from GAIL.collecting.actors import Actor
from GAIL.collecting.collector import Collector, Episode, check_episodes
from GAIL.collecting.experts import ExpertLike, find_expert
from GAIL.collecting.seeds import fresh_seeds, launch_seed
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike, find_env
from GAIL.envs.interface import Env
from GAIL.files import PathLike
from GAIL.terminal import logger

log = logger(__name__)

OnEpisode = Callable[[Episode, Path | None], object]


def record(
    env: EnvLike,
    expert: ExpertLike = "scripted",
    *,
    episodes: int = 10,
    seed: int = 0,
    out: PathLike | None = None,
    env_kwargs: dict[str, Any] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    on_episode: OnEpisode | None = None,
) -> GAILMem:
    """Record episodes, and return them.

    With `out`, each is saved there as a pack as soon as it ends. Episodes are reset with `seed`,
    `seed + 1` and so on, or with the first such seeds that `out` does not hold yet.
    """
    check_episodes(episodes, seed, max_steps)
    source = find_env(env, env_kwargs)
    with ExitStack() as stack:
        opened = source.open(seed=launch_seed(out, seed), max_steps=max_steps, repeatable=True)
        stack.callback(opened.close)
        about = Record(source.name, source.kwargs, opened.spaces)
        seed = stack.enter_context(fresh_seeds(out, about, seed, episodes))
        actor, about.expert = find_expert(expert, source.name, opened.spaces, seed)
        parts = []
        for rows, episode in play(opened, actor, about, seed, episodes, max_steps):
            path = None if out is None else rows.saveMemtoFile(out)
            parts.append(rows)
            if on_episode:
                on_episode(episode, path)
    return GAILMem.join(parts)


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
