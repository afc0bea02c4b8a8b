"""All that is known to hurt training in demonstrations, and the mending of some of it."""

import math

import numpy as np

from GAIL.arrays import Array, take, with_prefix
from GAIL.data.checks import find_faults
from GAIL.data.episodes import Episodes
from GAIL.data.record import NO_SEED, unknown_endings
from GAIL.envs.source import EnvSource
from GAIL.playing.replay_check import ReplayCheck, check_by_replay
from GAIL.spaces import Spaces
from GAIL.terminal import listed

MOST_REPLAYED = 4000
"""Rows that are run for a warning. Mending runs them all."""


def warnings_about(
    memory: Episodes, spaces: Spaces | None, step_limit: int | None, source: EnvSource | None
) -> list[str]:
    """With a `source`, the memory must be fitted to its spaces. What the env shows then wins."""
    found = find_faults(memory, spaces, step_limit)
    if not memory.actions.size:
        found["no_actions"] = "There are no actions, so training would match the states alone."
    if source and source.name and memory.record.env not in (None, source.name):
        found["other_env"] = (
            f"Wrong env? These were recorded in {memory.record.env}, not {source}. The shapes "
            "fit, but what worked there may not work here."
        )
    home_made = memory.record.expert is None
    if not (source and spaces and home_made):
        return list(found.values())
    if not (check := check_by_replay(memory, source, spaces, step_limit, MOST_REPLAYED)):
        return list(found.values())
    found.pop("state_after_action", None)
    among = "" if check.rows == len(memory) else f" of the first {check.rows:,}"
    if check.late:
        found["state_after_action"] = (
            f"The state was logged after its action: in {source}, each row's action leads to "
            "that row's state, not to the next. Save the observation from before env.step(), or "
            "mend this with `gail convert --mend`."
        )
    if (unmarked := check.unmarked(memory)).any():
        found.pop("past_the_end", None)
        found["unmarked"] = (
            f"Episodes end with no mark: {source} ends one at rows "
            f"{listed(np.flatnonzero(unmarked))}{among}, and more rows follow. Save `terminated "
            "or truncated` as done, or mend this with `gail convert --mend`."
        )
    if check.spare.any():
        episodes = np.unique((np.cumsum(memory.dones) - memory.dones)[check.spare])
        found["past_the_end"] = (
            f"Rows run on past an episode's end: {check.spare.sum():,} rows{among}, in episodes "
            f"{listed(episodes)}, come after {source} has ended them. Stop at `terminated or "
            "truncated`, or mend this with `gail convert --mend`."
        )
    return list(found.values())


def mended(
    memory: Episodes, spaces: Spaces, step_limit: int | None, source: EnvSource
) -> tuple[Episodes, list[str]]:
    """Return fitted episodes without those faults, and what was done."""
    check = check_by_replay(memory, source, spaces, step_limit, math.inf)
    if not check:
        return memory, [f"{source} does not repeat these episodes, so nothing could be checked."]
    limits = []
    if check.rows < len(memory):
        limits.append(
            f"{source} repeats only {check.rows:,} of the {len(memory):,} rows, so the ends of "
            "the rest could not be checked."
        )
    done = []
    if (unmarked := check.unmarked(memory)).any():
        done.append(f"Marked the ends of {unmarked.sum():,} episodes.")
    if check.spare.any():
        done.append(f"Left out {check.spare.sum():,} rows past their episodes' ends.")
    if done:
        memory = _with_true_ends(memory, check, unmarked)
    if check.late:
        memory = _shifted(memory)
        done.append(
            "Paired each action with the state before it. Each episode's first action has none, "
            "and is left out."
        )
    return memory, limits + (done or ["Found nothing to mend."])


def _with_true_ends(memory: Episodes, check: ReplayCheck, unmarked: Array) -> Episodes:
    rows, old, record = memory.parts()
    kept = np.flatnonzero(~check.spare)
    episode = (np.cumsum(memory.dones) - memory.dones)[kept]
    dones = np.append(episode[1:] != episode[:-1], True) | unmarked[kept]
    lasts = kept[dones]
    endings = take(old, episode[dones])
    moved = ~memory.dones[lasts]
    endings["ends"][moved] = check.ends[lasts[moved]]
    endings["returns"][np.isin(episode[dones], episode[dones][moved])] = np.nan
    endings["seeds"][1:][np.diff(episode[dones]) == 0] = NO_SEED
    endings["final_known"][moved] = check.spare[lasts[moved] + 1]
    for name, column in memory.observations().items():
        endings[f"final_{name}"][moved] = column[lasts[moved] + 1]
    return Episodes(take(rows, kept) | {"dones": dones}, endings, record)


def _shifted(memory: Episodes) -> Episodes:
    rows, old, record = memory.parts()
    kept = np.flatnonzero(~np.roll(memory.dones, 1))
    rows = take(rows, kept) | take(memory.observations(), kept - 1)
    endings = unknown_endings(rows, int(rows["dones"].sum()))
    endings |= with_prefix("final_", take(memory.observations(), kept[rows["dones"]]))
    endings |= {name: old[name][memory.episode_lengths() > 1] for name in ("ends", "returns")}
    endings["final_known"][:] = True
    return Episodes(rows, endings, record)
