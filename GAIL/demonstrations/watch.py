"""`watch`: see a policy play, and correct it."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from GAIL.config.adapters import Names
from GAIL.data.memory import GAILMem
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike
from GAIL.errors import InputError
from GAIL.files import PathLike
from GAIL.playing.recording import fresh_seeds, launch_seed, tell_notices
from GAIL.playing.run_env import env_of_run, folder_of
from GAIL.policy.acting import load_policy
from GAIL.rollouts.collector import check_episodes
from GAIL.runs.reward import load_reward
from GAIL.spaces.fitting import check_policy_fits
from GAIL.terminal import logger
from GAIL.window.watcher import Corrections, OnCorrection

log = logger(__name__)

FIRST_SEED = 2_000_000
"""Apart from those of evaluation, which corrections must not be made on unasked."""


def watch(
    run: PathLike,
    env: EnvLike | None = None,
    *,
    out: PathLike | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    env_kwargs: dict[str, Any] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    controls: PathLike | None = None,
    speed: float = 1.0,
    step_on_input: bool = False,
    countdown: float = 2.0,
    on_correction: OnCorrection | None = None,
    style: str | None = None,
    skill: float = 1.0,
    **adapters: Names,
) -> GAILMem:
    """Let the run's policy play in a window, until that is closed. Return what the person played.

    With `out`, each stretch that they took over is saved there as a pack, as soon as it ends.
    """
    from GAIL.window.default_controls import find_controls
    from GAIL.window.screen import Window, check_display
    from GAIL.window.teleoperation import Pace, check_speed
    from GAIL.window.watcher import Watcher

    policy, company = (load_policy(run, style=style, skill=skill) for _ in range(2))
    seed = launch_seed(out, FIRST_SEED, apart=1000) if seed is None else seed
    check_episodes(1 if episodes is None else episodes, seed, max_steps)
    check_speed(speed)
    source = env_of_run(run, env, env_kwargs, adapters)
    check_display("Film it instead, with: gail evaluate RUN --video FILE.mp4")
    try:
        reward = load_reward(run, style)
    except InputError:
        log.warning("%s has no discriminator, so no reward is shown.", run)
        reward = None
    folder = folder_of(run)
    recorded_in = [Path(path) for path in folder.read_config().demos] if folder else []
    with ExitStack() as stack:
        how: dict[str, Any] = {"seed": seed, "max_steps": max_steps, "company": company}
        game = source.open(repeatable=True, watched=True, **how)
        stack.callback(game.close)
        check_policy_fits(policy.spaces, game.spaces, run, source)
        tell_notices(source, game)
        about = source.record(game.spaces, "human")
        stack.enter_context(fresh_seeds(out, about, seed, 1))  # It checks that the folder fits.
        corrections = Corrections(about, Path(out) if out else None, on_correction)
        mapping = find_controls(source, game, controls, corrections.out, recorded_in)
        pace = Pace(game.fps, speed, step_on_input, countdown)
        with Window(f"GAIL: watching {run}") as window:
            Watcher(source, game, policy, reward, corrections).run(
                window, mapping, pace, seed, episodes
            )
    return GAILMem.join(corrections.finished)
