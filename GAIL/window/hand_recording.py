"""Records a person's play."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from GAIL.arrays import Array
from GAIL.collecting.collector import check_episodes
from GAIL.collecting.recording import OnEpisode, play
from GAIL.collecting.seeds import fresh_seeds, launch_seed
from GAIL.data.memory import GAILMem
from GAIL.data.record import Record
from GAIL.envs.finding import DEFAULT_MAX_STEPS, EnvLike, find_env
from GAIL.errors import InputError
from GAIL.figures import as_return
from GAIL.files import PathLike, unused_name, writing
from GAIL.reports.pictures import observed_picture
from GAIL.spaces.agents import Decisions
from GAIL.window.controls import read_controls
from GAIL.window.default_controls import default_controls
from GAIL.window.human import Command, HumanActor, Pace, Tally
from GAIL.window.screen import Window, check_display

_NO_RENDER = "Let it take render_mode='rgb_array', and return a picture from render()."
_NO_CAMERA = (
    "Without a camera sensor, play in Unity's own window and record a .demo there. "
    "docs/unity.md has the steps."
)


def record_by_hand(
    env: EnvLike,
    *,
    out: PathLike,
    episodes: int = 10,
    seed: int = 0,
    env_kwargs: dict[str, Any] | None = None,
    max_steps: int = DEFAULT_MAX_STEPS,
    controls: PathLike | None = None,
    speed: float = 1.0,
    step_on_input: bool = False,
    countdown: float = 3.0,
    on_episode: OnEpisode | None = None,
) -> GAILMem:
    """Open a window, and save each episode that is played in it. Return those that were kept."""
    check_episodes(episodes, seed, max_steps)
    if not speed > 0:
        raise InputError(f"The speed is {speed}. Give one above 0.")
    check_display(
        "Record on a desktop and copy the folder here, forward one with `ssh -X`, or use "
        "--expert scripted, random, a run folder or file.py:function."
    )
    source = find_env(env, env_kwargs)
    with ExitStack() as stack:
        game = source.open(
            seed=launch_seed(out, seed), max_steps=max_steps, repeatable=True, watched=True
        )
        stack.callback(game.close)
        spec = game.spaces.action
        about = Record(source.name, source.kwargs, game.spaces, "human")
        mapping = (
            read_controls(Path(controls), spec) if controls else default_controls(source.name, spec)
        )
        seed = stack.enter_context(fresh_seeds(out, about, seed, episodes))

        def picture(decisions: Decisions) -> Array:
            frame = game.render()
            if frame is None and (frame := observed_picture(decisions.observations, 0)) is None:
                raise InputError(
                    f"{source} has nothing to show. "
                    + (_NO_CAMERA if game.spaces.sensors is not None else _NO_RENDER)
                )
            return frame

        pace = Pace(game.fps, speed, step_on_input, countdown)
        tally = Tally(episodes, str(out))
        kept = list[tuple[GAILMem, Path]]()
        with Window(f"GAIL: recording {source}") as window:
            person = HumanActor(window, picture, mapping, pace, tally)
            while len(kept) < episodes:
                try:
                    rows, episode = next(play(game, person, about, seed + len(kept), 1, max_steps))
                except Command as command:
                    if str(command) == "finish":
                        break
                    tally.note = "Discarded. Once more"
                    if str(command) == "undo" and kept:
                        _set_aside(kept.pop()[1])
                        tally.note = (
                            f"Discarded the episode with return {as_return(tally.returns.pop())}"
                        )
                    continue
                kept.append((rows, rows.saveMemtoFile(out)))
                tally.returns.append(episode.total_reward)
                tally.note = f"Saved, with return {as_return(episode.total_reward)}"
                if on_episode:
                    on_episode(episode, kept[-1][1])
    return GAILMem.join([rows for rows, _ in kept])


def _set_aside(path: Path) -> None:
    """Move a pack to where training does not look, so that a slip of the finger loses nothing."""
    aside = path.parent / "discarded"
    with writing(aside):
        aside.mkdir(exist_ok=True)
        path.rename(unused_name(aside / path.name))
