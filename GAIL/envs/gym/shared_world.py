"""Notices copies of an env that move one world, as with PyBullet's default client."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from GAIL.arrays import Array
from GAIL.envs.gym.group import GymEnv
from GAIL.policy.actors import RandomActor
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions

_STEPS = 12


def share_a_world(first: GymEnv, second: Callable[[], GymEnv], ignore: tuple[str, ...]) -> bool:
    """Play one episode twice, and then again while a second copy plays another.

    Only the values that repeated can tell, so an env that no seed controls passes.
    """
    with _global_seeds_kept():
        try:
            spaces = Spaces.of(first.observation_space, first.action_space, ignore)
            alone = _seen(first, spaces, None)
            again = _seen(first, spaces, None)
        except Exception:  # It fails by itself, which playing it will report.
            return False
        try:
            in_company = _seen(first, spaces, second())
        except Exception:
            return True
    return bool(((alone == again) & (alone != in_company)).mean() > (alone != again).mean() / 2)


def _seen(env: GymEnv, spaces: Spaces, other: GymEnv | None) -> Array:
    """Return [step, value], with zeros after the episode's end."""
    blank = spaces.observation.empty(1)
    rows = np.zeros((_STEPS, sum(x.size for x in blank.values())), np.float32)
    actions = RandomActor(spaces, 0).decide(Decisions([0] * 2 * _STEPS, blank, []))["actions"]
    ours, theirs = map(spaces.action.decode, np.split(actions, 2))
    _seed_globally(0)
    env.reset(seed=0)
    other_is_over = True
    for step in range(_STEPS):
        if other:
            if other_is_over:
                other.reset(seed=1)
            other_is_over = any(other.step(theirs[step])[2:4])
        _seed_globally(step)  # Copies may well share these, and do no harm.
        observation, _, terminated, truncated, _ = env.step(ours[step])
        parts = spaces.observation.encode(observation).values()
        rows[step] = np.nan_to_num(np.concatenate([part.ravel() for part in parts]))
        if terminated or truncated:
            break
    return rows


def _seed_globally(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@contextmanager
def _global_seeds_kept() -> Iterator[None]:
    python = random.getstate()
    numpy = np.random.get_bit_generator()  # type: ignore[attr-defined]
    np.random.set_bit_generator(np.random.MT19937())  # type: ignore[attr-defined]
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_bit_generator(numpy)  # type: ignore[attr-defined]
