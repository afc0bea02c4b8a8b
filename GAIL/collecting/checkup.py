"""All that is known to hurt training in demonstrations, and the mending of some of it."""

import numpy as np

from GAIL.arrays import Array, take, with_prefix
from GAIL.collecting.rehearsal import Verdict, rehearse
from GAIL.data.faults import LOG_BEFORE, find_faults, state_after_action
from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.data.record import End, unknown_endings
from GAIL.envs.source import EnvSource
from GAIL.spaces import Spaces
from GAIL.terminal import listed

MOST_REHEARSED = 4000
"""Rows that are run for a warning. Mending runs them all."""


def warnings_about(
    memory: GAILMem, spaces: Spaces | None, step_limit: int | None, source: EnvSource | None
) -> list[str]:
    """With a `source`, the memory must be fitted to its spaces. What the env shows then wins."""
    found = find_faults(memory, spaces, step_limit)
    if not memory.actions.size:
        found["no_actions"] = "There are no actions, so training would match the states alone."
    home_made = memory.record.expert is None
    if (
        source
        and spaces
        and home_made
        and (verdict := rehearse(memory, source, spaces, MOST_REHEARSED))
    ):
        found.pop("state_after_action", None)
        if verdict.late:
            found["state_after_action"] = (
                f"The state was logged after its action: in {source}, each row's action leads to "
                f"that row's state, not to the next. {LOG_BEFORE}"
            )
        if verdict.spare.any():
            among = "" if verdict.rows == len(memory) else f" of the first {verdict.rows:,}"
            episodes = np.unique((np.cumsum(memory.dones) - memory.dones)[verdict.spare])
            found["past_the_end"] = (
                f"Rows run on past an episode's end: {verdict.spare.sum():,} rows{among}, in "
                f"episodes {listed(episodes)}, come after {source} has terminated. Stop at "
                "`terminated or truncated`, or mend this with `gail convert --mend`."
            )
    return list(found.values())


def mended(
    memory: GAILMem, spaces: Spaces, step_limit: int | None, source: EnvSource
) -> tuple[GAILMem, list[str]]:
    """Return fitted episodes without the two faults, and what was done."""
    verdict = rehearse(memory, source, spaces, None)
    done = []
    if not verdict:
        nothing = np.zeros(len(memory), bool)
        verdict = Verdict(bool(state_after_action(memory)), nothing, nothing, 0)
    if verdict.rows < len(memory):
        done.append(
            f"{source} repeats only {verdict.rows:,} of the {len(memory):,} rows, so the rest were "
            "judged by the data and the step limit alone."
        )
    starts = np.repeat([at.start for at in memory.episode_slices()], memory.episode_lengths())
    steps = np.arange(len(memory)) - starts
    # One long stretch is more likely many episodes with no marks between them.
    over = steps >= step_limit if step_limit and starts.any() else np.zeros(len(memory), bool)
    spare = verdict.spare | over
    if spare.any():
        memory = _without(memory, spare, verdict.ended)
        done.append(f"Left out {spare.sum():,} rows past their episodes' ends.")
    if verdict.late:
        memory = _shifted(memory)
        done.append(
            "Paired each action with the state before it. Each episode's first action has none, "
            "and is left out."
        )
    return memory, done if spare.any() or verdict.late else [*done, "Found nothing to mend."]


def _without(memory: GAILMem, spare: Array, ended: Array) -> GAILMem:
    rows, endings, record = memory.pack()
    episode = (np.cumsum(memory.dones) - memory.dones)[~spare]
    dones = np.append(episode[1:] != episode[:-1], True)
    last = np.flatnonzero(~spare)[dones]
    endings = take(endings, episode[dones])
    moved = ~memory.dones[last]
    endings["ends"][moved] = np.where(ended[last], End.TERMINATED, End.TIMEOUT)[moved]
    endings["returns"][moved] = np.nan
    endings["final_known"][moved] = True
    for name, column in memory.observations().items():
        endings[f"final_{name}"][moved] = column[last[moved] + 1]
    return GAILMem.from_pack(Pack(take(rows, ~spare) | {"dones": dones}, endings, record))


def _shifted(memory: GAILMem) -> GAILMem:
    rows, old, record = memory.pack()
    kept = np.flatnonzero(~np.roll(memory.dones, 1))
    rows = take(rows, kept) | take(memory.observations(), kept - 1)
    endings = unknown_endings(rows, int(rows["dones"].sum()))
    endings |= with_prefix("final_", take(memory.observations(), kept[rows["dones"]]))
    endings["ends"] = old["ends"][memory.episode_lengths() > 1]
    endings["final_known"][:] = True
    return GAILMem.from_pack(Pack(rows, endings, record))
