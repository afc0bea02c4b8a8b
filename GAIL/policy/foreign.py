"""Plays an ONNX file: one of our exports, one to Unity's contract, or one from elsewhere."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from GAIL.arrays import Array, Columns, take
from GAIL.data.npz import check_size
from GAIL.errors import InputError, MissingFileError, describe
from GAIL.policy.acting import onnx_session
from GAIL.spaces import Spaces
from GAIL.spaces.agents import Decisions
from GAIL.spaces.observations import channels_first
from GAIL.terminal import logger

log = logger(__name__)

_MEMORIES = {"memory_in": "memory_out", "recurrent_in": "recurrent_out"}
_TYPES = {"float": np.float32, "double": np.float64}

Feeder = Callable[[Columns], Array]


def is_onnx(path: object) -> bool:
    return str(path).lower().endswith(".onnx")


class OnnxActor:
    """It is tried once on a blank observation, so a file that does not fit fails at the start."""

    def __init__(self, path: Path, spaces: Spaces) -> None:
        self._path = path
        self._spaces = spaces
        self._session, makers = _opened(path)
        self._inputs = {x.name: x for x in self._session.get_inputs()}
        self._outputs = [x.name for x in self._session.get_outputs()]
        self._memory = next((name for name in _MEMORIES if name in self._inputs), None)
        self._carried: dict[int, Array] = {}
        seen = [name for name in self._inputs if name not in (self._memory, "action_masks")]
        self._feeders = {name: self._feeder(name, alone=len(seen) == 1) for name in seen}
        self._one_at_a_time = any(x.shape[:1] == [1] for x in self._inputs.values())
        action = spaces.action
        other_bounds = action.bounded.all() and ((action.low != -1) | (action.high != 1)).any()
        squashes = makers.get(self._outputs[0]) == "Tanh" and not action.branches
        self._stretches = bool(squashes and other_bounds)
        if self._stretches:
            log.warning("%s ends in tanh, so its -1 to 1 is stretched to the env's bounds.", path)
        self.decide(Decisions([-1], spaces.observation.empty(1), [0.0]), trial=True)

    def reset(self, agents: list[int]) -> None:
        for agent in agents:
            self._carried.pop(agent, None)

    def decide(self, decisions: Decisions, trial: bool = False) -> Columns:
        spec = self._spaces.action
        agents, observations, _, masks = decisions
        masks = np.ones((len(agents), spec.choices), bool) if masks is None else masks
        size = 1 if self._one_at_a_time else len(agents)
        parts = (slice(i, i + size) for i in range(0, len(agents), size))
        rows = np.concatenate(
            [self._run(agents[at], take(observations, at), masks[at]) for at in parts]
        )
        if not trial and (not np.isfinite(rows).all() or spec.invalid_choices(rows).any()):
            raise self._misfit(f"it gave the action {rows[0].tolist()}")
        if not trial and spec.branches:
            columns = spec.indices(rows).astype(int) + [at.start for at in spec.branch_columns()]
            if not np.take_along_axis(masks, columns, axis=1).all():
                raise InputError(
                    f"{self._path} chose an action that the env forbids. Export it with an input "
                    "called action_masks, as `gail export --masks` does, or with a score for each "
                    "choice as its output."
                )
        actions = spec.clip(rows)
        return {"actions": actions, "actorProbs": np.ones_like(actions)}

    def _run(self, agents: list[int], observations: Columns, masks: Array) -> Array:
        feed = {name: feeder(observations) for name, feeder in self._feeders.items()}
        if "action_masks" in self._inputs:
            feed["action_masks"] = masks
        try:
            if self._memory:
                blank = np.zeros(self._inputs[self._memory].shape[1:])
                feed[self._memory] = np.stack([self._carried.get(a, blank) for a in agents])
            feed = {name: x.astype(_type_of(self._inputs[name])) for name, x in feed.items()}
            results = dict(zip(self._outputs, self._session.run(None, feed), strict=True))
            if self._memory:
                self._carried.update(zip(agents, results[_MEMORIES[self._memory]], strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise self._misfit(describe(error)) from error
        return self._actions(results, masks)

    def _actions(self, results: Columns, masks: Array) -> Array:
        spec = self._spaces.action
        count = len(masks)
        unity = [
            results.get(f"deterministic_{kind}_actions", results.get(f"{kind}_actions"))
            for kind in ("discrete", "continuous")
        ]
        ours = "actions" in results and self._inputs.keys() & {"states", "image_0"}
        parts = [x for x in unity if x is not None] or [
            results.get("actions", results[self._outputs[0]])
        ]
        rows = np.hstack([np.reshape(x, (count, -1)) for x in parts]).astype(np.float32)
        if rows.shape[1] == spec.choices != spec.size and not spec.continuous:
            scores = np.where(masks, rows, -np.inf)  # Logits, chances or values.
            rows = np.column_stack([scores[:, at].argmax(axis=1) for at in spec.branch_columns()])
        if rows.shape[1] != spec.size:
            raise self._misfit(f"it gives {rows.shape[1]} values, and an action has {spec.size}")
        if not ours:  # Others count each branch from 0.
            rows[:, : len(spec.branches)] += spec.starts
        return spec.low + (rows + 1) / 2 * (spec.high - spec.low) if self._stretches else rows

    def _feeder(self, name: str, alone: bool) -> Feeder:
        spec = self._spaces.observation
        shape = self._inputs[name].shape[1:]
        keys = [".".join(map(str, leaf.path)) for leaf in spec.leaves]
        sensor = re.fullmatch(r"obs_(\d+)", name)
        column, at, own = "states", slice(None), spec.shapes["states"]
        if name in spec.shapes:
            column, own = name, spec.shapes[name]
        elif name in keys or (sensor and int(sensor[1]) < len(keys)):
            i = keys.index(name) if name in keys else int(name.removeprefix("obs_"))
            column, at = spec.places[i]
            own = spec.leaves[i].shape
        elif not alone or len(spec.shapes) > 1:
            raise self._misfit(f"nothing in the observation is called {name!r}")
        elif len(keys) == 1:
            own = spec.leaves[0].shape
        if math.prod(own) != math.prod(n if isinstance(n, int) else 0 for n in shape):
            raise self._misfit(f"{name!r} takes {shape}, and the env gives {list(own)}")
        turned = len(own) == 3 and (own[2], *own[:2]) == tuple(shape) and not channels_first(own)
        scale = 1 / 255 if sensor and column in spec.images else 1

        def feed(observations: Columns) -> Array:
            x = observations[column][:, at].reshape(-1, *own) * scale
            return np.asarray(x.transpose(0, 3, 1, 2) if turned else x.reshape(-1, *shape))

        return feed

    def _misfit(self, cause: str) -> InputError:
        inputs = ", ".join(f"{name} {x.shape}" for name, x in self._inputs.items())
        return InputError(
            f"{self._path} does not fit the env: {cause}. It takes {inputs}, and the env has "
            f"{self._spaces}. Give the env that it was trained in, with the same wrappers. For a "
            "Dict observation, name the file's inputs after its keys."
        )


def _opened(path: Path) -> tuple[Any, dict[str, str]]:
    """Return the session, and the operator that makes each tensor."""
    if not path.is_file():
        raise MissingFileError(f"{path} does not exist. Check the path.")
    check_size(path, "its size", path.stat().st_size)
    try:
        model = onnx.load(path)  # It finds weights that PyTorch put in a file beside it.
        makers = {name: node.op_type for node in model.graph.node for name in node.output}
        return onnx_session(model.SerializeToString()), makers
    except Exception as error:
        raise InputError(
            f"{path} is no ONNX model that can be run ({describe(error)}). Export it again."
        ) from error


def _type_of(tensor: Any) -> Any:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(name, name)
