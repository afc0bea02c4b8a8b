"""Records an expert's episodes as packs."""

import dataclasses
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from GAIL.acting.actors import Actor
from GAIL.acting.collector import Collector, Episode
from GAIL.acting.experts import ExpertLike, find_expert
from GAIL.data.memory import GAILMem
from GAIL.data.pack import read_pack
from GAIL.data.record import Record
from GAIL.envs.interface import Env
from GAIL.envs.source import DEFAULT_MAX_STEPS, EnvLike, find_env
from GAIL.errors import InputError
from GAIL.files import PathLike, check_writable, create_file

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
    if min(episodes, max_steps) < 1:
        raise InputError("episodes and max_steps must be 1 or more.")
    source = find_env(env, env_kwargs)
    with ExitStack() as stack:
        opened = source.open(seed=launch_seed(out, seed), max_steps=max_steps, replayable=True)
        stack.callback(opened.close)
        about = Record(source.name, source.kwargs, opened.spaces)
        seed = stack.enter_context(fresh_seeds(out, about, seed, episodes))
        actor, about.expert = find_expert(expert, source.name, opened.spaces, seed)
        parts = []
        for rows, episode in play(opened, actor, about, seed, episodes):
            path = None if out is None else rows.saveMemtoFile(out)
            parts.append(rows)
            if on_episode:
                on_episode(episode, path)
    return GAILMem.join(parts)


def play(
    env: Env, actor: Actor, about: Record, seed: int, episodes: int
) -> Iterator[tuple[GAILMem, Episode]]:
    """Yield each episode as it ends."""
    collector = Collector(env, actor, seed=seed)
    collector.record = dataclasses.replace(about)
    for rows in collector.batches(episodes=episodes, size=1):
        yield rows, collector.episodes[-1]


def launch_seed(out: PathLike | None, seed: int) -> int:
    """Return a seed for an env that takes only one, which differs when a folder is added to."""
    return seed + (len(list(Path(out).glob("*.npz"))) if out else 0)


@contextmanager
def fresh_seeds(out: PathLike | None, about: Record, seed: int, episodes: int) -> Iterator[int]:
    """Give the first of some seeds that the folder does not hold, and keep other recorders off."""
    if out is None:
        yield seed
        return
    check_writable(Path(out))
    while True:
        taken = [*_claims(Path(out)), *(range(s, s + 1) for s in _used_seeds(Path(out), about))]
        if any(other.start < seed + episodes and seed < other.stop for other in taken):
            seed = max(other.stop for other in taken)
        wanted = Path(out, f".seeds-{seed}")
        if (claim := create_file(wanted, str(episodes))) == wanted:
            break
        claim.unlink()
        seed += episodes
    try:
        yield seed
    finally:
        claim.unlink(missing_ok=True)


def _claims(folder: Path) -> Iterator[range]:
    for path in folder.glob(".seeds-*"):
        with suppress(OSError, ValueError):
            first = int(path.name.removeprefix(".seeds-"))
            yield range(first, first + int(path.read_text()))


def _used_seeds(out: Path, about: Record) -> set[int]:
    """Also check that the folder's episodes can be mixed with the new ones."""
    used: set[int] = set()
    for path in out.glob("[!.]*.npz"):
        pack = read_pack(path)
        theirs = pack.record
        assert about.spaces
        other_env = theirs.env and about.env and theirs.env != about.env
        if other_env or (theirs.spaces and not theirs.spaces.same_layout(about.spaces)):
            raise InputError(
                f"{out} already holds episodes of {theirs.env or 'another env'} ({theirs.spaces}), "
                f"which cannot be mixed with these ({about.spaces}). Choose another --out."
            )
        used.update(pack.endings["seeds"].tolist())
    return used
