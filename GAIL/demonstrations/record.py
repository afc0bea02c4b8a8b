"""`record`: by hand or by any other expert."""

from typing import Any

from GAIL.data.memory import GAILMem
from GAIL.envs.finding import EnvLike
from GAIL.envs.players import PlayerLike
from GAIL.errors import InputError
from GAIL.files import PathLike
from GAIL.playing import recording
from GAIL.terminal import quoted


def record(
    env: EnvLike | None,
    expert: PlayerLike = "scripted",
    *,
    episodes: int = 10,
    seed: int = 0,
    out: PathLike | None = None,
    **options: Any,
) -> GAILMem:
    """Record episodes, and return them. With `out`, each is saved there as soon as it ends.

    Args:
        expert: `human`, `scripted`, `random`, a run folder, an .onnx file, a policy, or a
            function from one observation to one action.
        seed: the first episode's seed. Seeds that `out` already holds are skipped.
        options: `env_kwargs`, `max_steps`, `wrapper`, `ignore`, `agents` and `others`; a `policy`
            that plays while the expert advises; for a person `controls`, `speed`, `step_on_input`
            and `countdown`.
    """
    if not (isinstance(expert, str) and expert == "human"):
        return recording.record(env, expert, episodes=episodes, seed=seed, out=out, **options)
    if (policy := options.pop("policy", None)) is not None:
        raise InputError(
            "A person corrects a policy by taking over from it. Use: "
            f"gail watch {quoted(policy)} --out {quoted(out or 'FOLDER')}"
        )
    if out is None:
        raise InputError("Recording by hand needs a folder to keep the episodes in. Give out=.")
    from GAIL.window.hand_recording import record_by_hand

    return record_by_hand(env, episodes=episodes, seed=seed, out=out, **options)
