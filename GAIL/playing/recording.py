"""Records an expert's episodes as packs, from seeds that their folder does not hold yet."""

import dataclasses
import functools
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from GAIL.config.adapters import Names
from GAIL.data.memory import GAILMem
from GAIL.data.pack import read_origin
from GAIL.data.record import Record
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.envs.interface import Env
from GAIL.envs.players import PlayerLike
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.files import PathLike, as_path, check_writable, create_file
from GAIL.playing.experts import find_expert
from GAIL.playing.run_env import env_of_run
from GAIL.policy.actors import Actor, Advised
from GAIL.rollouts.collector import Collector, Episode, check_episodes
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


_CLAIM = ".seeds-"


def launch_seed(out: PathLike | None, seed: int, apart: int = 1) -> int:
    """Return a seed for an env that takes only one, which differs when a folder is added to."""
    names = os.listdir(out) if out and as_path(out).is_dir() else []
    return seed + apart * sum(name.endswith(".npz") for name in names)


@contextmanager
def fresh_seeds(out: PathLike | None, about: Record, seed: int, episodes: int) -> Iterator[int]:
    """Give the first of some seeds that the folder does not hold, and keep other recorders off."""
    if out is None:
        yield seed
        return
    check_writable(Path(out))
    while True:
        taken = _claims(Path(out)) + _used_seeds(Path(out), about)
        if any(other.start < seed + episodes and seed < other.stop for other in taken):
            seed = max(other.stop for other in taken)
        check_episodes(episodes, seed, 1)
        wanted = Path(out, f"{_CLAIM}{seed}")
        if (claim := create_file(wanted, str(episodes))) == wanted:
            break
        claim.unlink()
        seed += episodes
    try:
        yield seed
    finally:
        claim.unlink(missing_ok=True)


def _claims(folder: Path) -> list[range]:
    claims = []
    for name in os.listdir(folder):
        if name.startswith(_CLAIM):
            with suppress(OSError, ValueError):
                first = int(name.removeprefix(_CLAIM))
                claims.append(range(first, first + int((folder / name).read_text())))
    return claims


def _used_seeds(out: Path, about: Record) -> list[range]:
    used: list[range] = []
    origins: dict[str, Record] = {}
    with os.scandir(out.resolve()) as entries:
        for entry in entries:
            if entry.name.endswith(".npz") and not entry.name.startswith("."):
                status = entry.stat()
                key, record, seeds = _summary(entry.path, status.st_mtime_ns, status.st_size)
                origins[key] = record
                used += seeds
    for record in origins.values():
        _check_mixable(out, record, about)
    return used


@functools.lru_cache(maxsize=2**15)
def _summary(path: str, modified: int, size: int) -> tuple[str, Record, list[range]]:
    """A program that records one episode at a time reads each pack only once."""
    record, seeds = read_origin(Path(path))
    key = json.dumps([record.env, record.env_kwargs, str(record.spaces)])
    return key, record, [range(seed, seed + 1) for seed in seeds]


def _check_mixable(out: Path, theirs: Record, ours: Record) -> None:
    assert ours.spaces
    if theirs.env and ours.env and theirs.env != ours.env:
        raise InputError(
            f"{out} already holds episodes of {theirs.env}, which cannot be mixed with those of "
            f"{ours.env}. Choose another --out."
        )
    if theirs.spaces and not theirs.spaces.same_layout(ours.spaces):
        raise InputError(
            f"{out} already holds episodes of {theirs.env or 'another env'} ({theirs.spaces}), "
            f"which cannot be mixed with these ({ours.spaces}). Choose another --out."
        )
    if (
        theirs.env or theirs.env_kwargs or theirs.adapters
    ) and theirs.game_settings() != ours.game_settings():
        raise InputError(
            f"{out} already holds episodes with --env-kwargs {theirs.game_settings()}, and these "
            f"have {ours.game_settings()}. Give the same, or choose another --out."
        )
