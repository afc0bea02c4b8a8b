"""Decides which controls a person gets."""

from collections.abc import Sequence
from pathlib import Path

from GAIL.envs.gym.group import GymGroup
from GAIL.envs.interface import Env
from GAIL.envs.source import EnvSource
from GAIL.errors import InputError
from GAIL.files import PathLike, create_file
from GAIL.terminal import logger
from GAIL.window.controls import Control, Controls, read_controls, starter_text
from GAIL.window.default_controls import built_in, guessed
from GAIL.window.described_controls import described

log = logger(__name__)

FILE = "controls.toml"


def find_controls(
    source: EnvSource,
    game: Env,
    given: PathLike | None,
    out: Path | None,
    near: Sequence[Path] = (),
) -> Controls:
    """Take the file that is `given`, or one in `out` or `near`, or what is known of the env.

    Otherwise guess, and write the guess into `out` for the person to edit.
    """
    spec = game.spaces.action
    if given:
        return read_controls(Path(given), spec)
    for folder in filter(None, [out, *near]):
        if (folder / FILE).is_file():
            log.warning("Using the controls in %s.", folder / FILE)
            return read_controls(folder / FILE, spec)
    env = game.envs[0] if isinstance(game, GymGroup) else None
    if known := built_in(source.name, spec) or described(env, spec):
        return Controls(known, spec)
    guess = guessed(spec)
    idle = spec.idle(1, None)[0].tolist()
    controls = guess or [Control(f"action {i}", {}, value) for i, value in enumerate(idle)]
    if out:
        path = create_file(out / FILE, starter_text(controls, spec))
        if not guess:
            raise InputError(
                f"{spec} has too many actions to guess keys for. Fill in the inputs in {path}, and "
                "run this again. docs/recording.md has an example."
            )
        log.warning("The env names no keys, so these are a guess. To change them, edit %s.", path)
    return Controls(controls, spec)
