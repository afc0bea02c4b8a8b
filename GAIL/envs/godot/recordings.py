"""Fits recordings to a live Godot game: their kinds of action and of end, and their pace."""

import dataclasses

import numpy as np

from GAIL.arrays import Array
from GAIL.data.episodes import Episodes
from GAIL.data.record import End
from GAIL.envs.godot.options import GodotOptions
from GAIL.envs.interface import Env
from GAIL.errors import InputError
from GAIL.policy.godot import action_keys

_SAME_LENGTH = 2
"""Episodes that run into one time limit differ by up to this many steps."""
_TRIED_STEPS = 60
_OTHER_PACE = 1.7


def as_the_game_has_them(episodes: Episodes, scene: Env) -> Episodes:
    """Only the longest episodes can have timed out, and they did if there are several."""
    rows, endings, record = episodes.closed().parts()
    lengths, ends = episodes.episode_lengths(), endings["ends"].copy()
    longest = lengths >= lengths.max() - _SAME_LENGTH
    guessed = ~endings["final_known"] | (ends == End.UNKNOWN)
    ends[guessed & (ends == End.TIMEOUT) & ~longest] = End.TERMINATED
    if longest.sum() > 1:
        ends[guessed & longest & (ends != End.CUT)] = End.TIMEOUT
    if not record.spaces:  # The plugin's recorder may store the next episode's first as the last.
        kinds = list(map(str, action_keys(scene.spaces.action)))
        record = dataclasses.replace(record, action_kinds=kinds)
        endings["final_known"] = np.zeros(len(ends), bool)
    return Episodes(rows, endings | {"ends": ends}, record)


def check_pace(episodes: Episodes, scene: Env, options: GodotOptions) -> None:
    """Take fitted episodes. The plugin's recordings do not say how long their steps are."""
    record = episodes.record
    if (record.env or "").startswith("godot:"):
        theirs = GodotOptions.of(record.env_kwargs).ticks
    elif options.action_repeat or not (ratio := _pace(episodes, scene)):
        return
    else:
        theirs = max(round(options.ticks * 2.0 ** round(np.log2(ratio))), 1)
        theirs = options.ticks if 1 / _OTHER_PACE < ratio < _OTHER_PACE else theirs
    if theirs != options.ticks:
        raise InputError(
            f"The recording's steps {'are' if record.env else 'seem to be'} {theirs} physics ticks "
            f"long, and the game's {options.ticks}. Give the recorder's Action Repeat, as in "
            f"--env-kwargs action_repeat={theirs}, and set the Sync node's to the same."
        )


def _pace(episodes: Episodes, scene: Env) -> float | None:
    """Return how far values move in a recorded step, against a live one with the same actions."""
    if not (scene.spaces.observation.size and episodes.actions.size and len(episodes) > 20):
        return None
    live = []
    decisions = scene.reset(0).decisions
    starts = np.random.default_rng(0).integers(len(episodes), size=997)
    for step in range(_TRIED_STEPS):
        before = dict(zip(decisions.agents, decisions.observations["states"], strict=True))
        rows = (starts[np.array(decisions.agents, int) % len(starts)] + step) % len(episodes)
        decisions = scene.step(episodes.actions[rows]).decisions
        after = zip(decisions.agents, decisions.observations["states"], strict=True)
        live += [state - before[agent] for agent, state in after if agent in before]
    recorded = np.diff(episodes.states, axis=0)[~episodes.dones[:-1]]
    if not (live and len(recorded)):
        return None
    ours, theirs = _usual_move(recorded), _usual_move(np.array(live))
    moving = (ours > 0) & (theirs > 0)
    return float(np.median(ours[moving] / theirs[moving])) if moving.any() else None


def _usual_move(moves: Array) -> Array:
    """A large one, as actions that were meant for another moment often push against a wall."""
    return np.asarray(np.quantile(np.abs(moves), 0.9, axis=0))
