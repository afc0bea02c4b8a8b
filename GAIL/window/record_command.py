"""`record`: by hand or by any other expert."""

from typing import Any

from GAIL.collecting import recording
from GAIL.collecting.experts import ExpertLike
from GAIL.data.memory import GAILMem
from GAIL.envs.finding import EnvLike
from GAIL.errors import InputError
from GAIL.files import PathLike


def record(
    env: EnvLike,
    expert: ExpertLike = "scripted",
    *,
    episodes: int = 10,
    seed: int = 0,
    out: PathLike | None = None,
    **options: Any,
) -> GAILMem:
    """Record episodes, and return them. With `out`, each is saved there as soon as it ends.

    Args:
        expert: `human`, `scripted`, `random`, a run folder, a policy, or a function from one
            observation to one action.
        seed: the first episode's seed. Seeds that `out` already holds are skipped.
        options: `env_kwargs` and `max_steps`; for a person also `controls`, `speed`,
            `step_on_input` and `countdown`.
    """
    if not (isinstance(expert, str) and expert == "human"):
        return recording.record(env, expert, episodes=episodes, seed=seed, out=out, **options)
    if out is None:
        raise InputError("Recording by hand needs a folder to keep the episodes in. Give out=.")
    from GAIL.window.hand_recording import record_by_hand

    return record_by_hand(env, episodes=episodes, seed=seed, out=out, **options)
