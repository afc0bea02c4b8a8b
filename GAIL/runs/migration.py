"""Brings the settings and checkpoints of earlier releases into today's form."""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array, Columns, with_prefix
from GAIL.config import Config
from GAIL.errors import InputError
from GAIL.policy import version_2
from GAIL.policy.file import read_policy
from GAIL.runs.checkpoints import Checkpoint
from GAIL.spaces.encoding import Encoding

_IMPLIED_IN_0_1 = {"head": "gaussian"}
_REMOVED = (
    "patience",
    "warm_up",
    "bc_half_life",
    "ending_penalty",
    "critic_lambda",
    "flat_sensors",
)
_OLD_RECIPE = {
    "epochs": (4, 10),
    "gae_lambda": (0.75, 0.95),
    "bc_weight": (1.0,),
    "learning_rate": (5e-4,),
    "eval_episodes": (4,),
    "buffer_size": (1_000_000,),
}
"""Values that the recipe of the time filled in. A resumed run gets today's instead."""


def migrated_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Return the settings that a run was trained with, apart from those that no longer exist."""
    if not _is_old(settings):
        return settings
    return _IMPLIED_IN_0_1 | {k: value for k, value in settings.items() if k not in _REMOVED}


def old_defaults(settings: dict[str, Any]) -> list[str]:
    """Return the names of the stored settings whose values an earlier recipe may have filled in."""
    if not _is_old(settings):  # Version 0.3 stored no period.
        return ["epochs"] * ("period" not in settings and settings.get("epochs") == 5)
    filled = _OLD_RECIPE | ({"gamma": (0.95,)} if settings.get("bc_weight") == 0 else {})
    return [name for name, values in filled.items() if settings.get(name) in values]


def _is_old(settings: dict[str, Any]) -> bool:
    """Version 0.2 always stored `bc_half_life`, and 0.1 never stored `head`."""
    return "head" not in settings or "bc_half_life" in settings


def old_architecture(config: Config, policy: Path) -> dict[str, Any]:
    """Return that of a checkpoint in format version 1, which left it to the run's other files."""
    head: dict[str, Any] = {"name": config.head, "activation": "tanh"}
    if config.head == "flow":
        head |= {"chunk": config.chunk, "noise": config.plan_noise or 1.0}
        head["planner"] = version_2.PLANNER
    encoding = Encoding.of(config)._replace(attends=False)
    with suppress(InputError):  # Resuming is also how a damaged policy is restored.
        encoding = read_policy(policy).encoding
    return {"encoding": encoding._asdict(), "head": head}


def migrated_state(checkpoint: Checkpoint, config: Config) -> Columns:
    """Return an earlier checkpoint's arrays under today's names."""
    state = checkpoint.state
    if checkpoint.version < 3:
        for old, new in (
            ("discriminator/network/", "discriminator/"),
            ("endings/", "ending_classifier/"),
        ):
            if f"{old}weights" in state:
                layers = _layers(state.pop(f"{old}weights"), config.disc_hidden)
                state |= with_prefix(f"{new}weights/", layers)
                state |= {new + name: state.pop(old + name) for name in ("m", "v", "t")}
        if "planner/weights" in state:  # It went on learning there, and is now fixed.
            names = sorted(x for x in state if x.startswith("fixed/plan/") and x[-1].isdigit())
            cuts = np.cumsum([state[name].size for name in names])[:-1]
            for name, part in zip(names, np.split(state["planner/weights"], cuts), strict=True):
                state[name] = part.reshape(state[name].shape)
        state.pop("trust/share", None)
        for name in [name for name in state if name.startswith("reward_moments/")]:
            del state[name]  # The rewards have other units now.
        if "buffer/columns/extra_rewards" in state:
            state["buffer/columns/extra_labels"] = state.pop("buffer/columns/extra_rewards")
    return state


def with_streams(state: Columns, fresh: Columns, hidden: tuple[int, ...]) -> Columns:
    """PPO's critic had one output, which becomes that of the first reward. Others start at 0."""
    if "ppo/value_units" not in state.keys() & fresh or state["ppo/value_units"].ndim > 1:
        return state
    units = fresh["ppo/value_units"].copy()
    units[:, 0] = state["ppo/value_units"]
    for name in ("ppo/critic/weights", "ppo/critic/m", "ppo/critic/v"):
        layers = _layers(state[name], hidden)
        for last in (f"w{len(hidden)}", f"b{len(hidden)}"):
            layers[last] = layers[last] * (np.arange(units.shape[1]) == 0)
        state[name] = np.concatenate([layers[key].ravel() for key in sorted(layers)])
    return state | {"ppo/value_units": units}


def completed(state: Columns, fresh: Columns, weights: Columns) -> Columns:
    """Keep all that version 1 had learned, and take the parts that it lacked from `fresh`.

    `weights` have the shapes of today's policy. The envs start new episodes.
    """
    if "plan/jump" in weights and "actor/weights" in state:
        sizes = {name: weight.size for name, weight in weights.items()} | {"plan/spread": 1}
        kept = np.concatenate([np.full(sizes[name], name in weights) for name in sorted(sizes)])
        state |= {name: state[name][kept] for name in ("actor/weights", "actor/m", "actor/v")}
    grown = ("buffer/", "selection/", "playing/")
    return fresh | {k: x for k, x in state.items() if k in fresh or k.startswith(grown)}


def _layers(flat: Array, hidden: tuple[int, ...]) -> Columns:
    """Undo the optimiser's layout: biases, then matrices, in the order of their names."""
    sizes = [0, *hidden, 1]
    sizes[0] = (len(flat) - sum((a + 1) * b for a, b in itertools.pairwise(sizes))) // hidden[0]
    shapes: dict[str, tuple[int, ...]] = {}
    for i, shape in enumerate(itertools.pairwise(sizes)):
        shapes |= {f"w{i}": shape, f"b{i}": shape[1:]}
    names = sorted(shapes)
    parts = np.split(flat, np.cumsum([np.prod(shapes[name]) for name in names])[:-1])
    return {name: part.reshape(shapes[name]) for name, part in zip(names, parts, strict=True)}
