"""Plays stored seeds and actions in a game that has changed, and records what it shows now."""

from contextlib import closing
from typing import NamedTuple

import numpy as np

from GAIL.arrays import Array, Columns, concatenate, take, with_prefix
from GAIL.data.episodes import Episodes, taken_actions
from GAIL.data.fitting import guess_spaces
from GAIL.data.memory import GAILMem
from GAIL.data.record import NO_SEED, End, is_observation
from GAIL.envs.gym.group import GymGroup
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.spaces.growth import action_places

_TOLERANCE = 1e-5


class Rerecorded(NamedTuple):
    episodes: GAILMem
    left_out: dict[int, str]
    """For each episode that no longer goes as it did, why."""


def rerecorded(memory: Episodes, source: EnvSource) -> Rerecorded:
    memory = memory.closed()
    if not (memory.actions.size and (memory.endings()["seeds"] != NO_SEED).any()):
        raise InputError(
            "--rerecord needs each episode's seed and actions, and this data lacks them. "
            "`gail record` stores both, for an env that takes a seed for each episode."
        )
    kept, left_out = [], {}
    with closing(GymGroup(source.make, 1, repeatable=True, ignore=source.adapters.ignore)) as env:
        old, new = guess_spaces(memory).action, env.spaces.action
        if (places := action_places(old, new)) is None:
            raise InputError(
                f"The actions were {old}, and in {source} they are {new}. Keys and choices may be "
                "added, but none removed or changed, so record these episodes anew."
            )
        rows = memory.columns()
        for name in rows.keys() & {"actions", "taken_actions"}:
            grown = np.tile(new.resting(), (len(memory), 1))
            grown[:, places] = rows[name].reshape(len(memory), -1)
            rows[name] = grown
        record = source.record(env.spaces, memory.record.expert)
        for number, at in enumerate(memory.episode_slices()):
            ending = take(memory.endings(), slice(number, number + 1))
            result = _again(Episodes(take(rows, at), ending, memory.record), env)
            if isinstance(result, str):
                left_out[number] = result
            else:
                kept.append(Episodes(result.columns(), result.endings(), record))
    return Rerecorded(GAILMem.join(kept) if kept else GAILMem(), left_out)


def _again(episode: Episodes, env: GymGroup) -> Episodes | str:
    """Return the episode as the env shows it now, or why it is another one."""
    rows, ending, record = episode.parts()
    if (seed := int(ending["seeds"][0])) == NO_SEED:
        return "it has no seed"
    step = env.reset(seed)
    seen: list[Columns] = []
    masks, rewards = [], []
    for action in taken_actions(episode):
        if step.endings:
            return f"it now ends after {len(seen):,} of its {len(episode):,} steps"
        seen.append(step.decisions.observations)
        masks.append(step.decisions.masks)
        step = env.step(action[None])
        rewards.append(step.endings[0].reward if step.endings else step.decisions.rewards[0])
    observations = concatenate(seen)
    terminated = bool(step.endings and not step.endings[0].timed_out)
    if (row := _parting(episode.states, observations["states"])) is not None:
        return f"what it observes differs from step {row:,} on"
    other = ~np.isclose(episode.rewards, rewards, _TOLERANCE, _TOLERANCE)
    if record.rewards_known and other.any():
        return f"its reward differs at step {other.argmax():,}"
    if ending["ends"][0] != End.UNKNOWN and terminated != (ending["ends"][0] == End.TERMINATED):
        return "it now ends in another way"
    rows = {k: x for k, x in rows.items() if not is_observation(k) and k != "action_masks"}
    rows |= observations | {"rewards": np.array(rewards)}
    rows["actorProbs"] = np.ones_like(rows["actions"])
    if allowed := [mask for mask in masks if mask is not None]:
        rows["action_masks"] = np.concatenate(
            [allowed[0] | True if x is None else x for x in masks]
        )
    last = step.endings[0].observation if step.endings else step.decisions.observations
    end = End.TERMINATED if terminated else End.TIMEOUT if step.endings else End.CUT
    endings = {"ends": np.array([end], np.int8), "seeds": ending["seeds"]}
    endings |= {"returns": np.full(1, np.nan), "final_known": np.ones(1, bool)}
    return Episodes(rows, endings | with_prefix("final_", last), record)


def _parting(old: Array, new: Array) -> int | None:
    """Return the step at which a value that the game still shows first goes another way.

    Values may have been added, moved, removed or rescaled. One is still shown if a new column
    begins as it does, with more than zeros.
    """
    if old.ndim > 2 or new.ndim > 2:
        differs = (old != new).reshape(len(old), -1).any(axis=1) if old.shape == new.shape else []
        return int(np.argmax(differs)) if any(differs) else None
    partings, shown = [], 0
    for column in old.T[old.any(axis=0)] if new.size else ():
        lead = int(np.argmax(column != 0)) + 1
        alike = np.isclose(column[:lead, None], new[:lead], _TOLERANCE, 1e-7).all(axis=0)
        agree = np.isclose(column[:, None], new[:, alike], _TOLERANCE, _TOLERANCE)
        shown += bool(alike.any())
        if alike.any() and not agree.all(axis=0).any():
            partings.append(int(agree.argmin(axis=0).max()))
    starts_otherwise = new.size and shown < old.any(axis=0).sum() / 2
    return 0 if starts_otherwise else min(partings, default=None)
