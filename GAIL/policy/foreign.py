"""Plays an ONNX file: one of our exports, one to Unity's contract, or one from elsewhere."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from GAIL.arrays import Array, Columns, take
from GAIL.data.npz import check_size
from GAIL.errors import InputError, MissingFileError, describe
from GAIL.files import check_not_pointer
from GAIL.policy.acting import onnx_session
from GAIL.policy.godot import action_keys
from GAIL.policy.onnx_builder import COLUMN_NAMES, PRODUCER
from GAIL.spaces import ObservationSpec, Spaces
from GAIL.spaces.agents import Decisions
from GAIL.spaces.fitting import check_column_order
from GAIL.terminal import logger

log = logger(__name__)

_MEMORIES = {"memory_in": "memory_out", "recurrent_in": "recurrent_out"}
_NO_OBSERVATIONS = (*_MEMORIES, "action_masks", "state_ins")
_TYPES = {"float": np.float32, "double": np.float64}


def is_onnx(path: object) -> bool:
    return str(path).lower().endswith(".onnx")


class OnnxActor:
    """It is tried once on a blank observation, so a file that does not fit fails at the start."""

    def __init__(self, path: Path, spaces: Spaces) -> None:
        self._path = path
        self._spaces = spaces
        self._model = model = Model(path)
        check_column_order(model.column_names, spaces, path)
        self._inputs = model.inputs
        self._memory = next((name for name in _MEMORIES if name in self._inputs), None)
        self._carried: dict[int, Array] = {}
        seen = [name for name in self._inputs if name not in _NO_OBSERVATIONS]
        try:
            self._feeders = {x: model.feeder(x, spaces.observation, len(seen) == 1) for x in seen}
        except MisfitError as error:
            raise self._misfit(str(error)) from None
        named = (name for name in ("actions", "action", "output") if name in model.outputs)
        self._output = next(named, model.outputs[0])
        action = spaces.action
        other_bounds = action.bounded.all() and ((action.low != -1) | (action.high != 1)).any()
        squashes = model.ends_in_tanh(self._output) and not action.branches
        self._stretches = bool(squashes and other_bounds)
        if self._stretches:
            log.warning("%s ends in tanh, so its -1 to 1 is stretched to the env's bounds.", path)
        self.decide(Decisions([-1], spaces.observation.empty(1), [0.0]), dry_run=True)

    def reset(self, agents: list[int]) -> None:
        for agent in agents:
            self._carried.pop(agent, None)

    def decide(self, decisions: Decisions, dry_run: bool = False) -> Columns:
        spec = self._spaces.action
        agents, observations, _, masks = decisions
        masks = np.ones((len(agents), spec.choices), bool) if masks is None else masks
        size = 1 if self._model.one_at_a_time else len(agents)
        parts = (slice(i, i + size) for i in range(0, len(agents), size))
        rows = np.concatenate(
            [self._run(agents[at], take(observations, at), masks[at]) for at in parts]
        )
        if not dry_run and (not np.isfinite(rows).all() or spec.invalid_choices(rows).any()):
            raise self._misfit(f"it gave the action {rows[0].tolist()}")
        if not dry_run and spec.branches:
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
        if "state_ins" in self._inputs:  # Godot's plugin feeds a 1, which no model uses.
            feed["state_ins"] = np.ones(
                [len(agents)] + [1] * (len(self._inputs["state_ins"].shape) - 1)
            )
        try:
            if self._memory:
                blank = np.zeros(self._inputs[self._memory].shape[1:])
                feed[self._memory] = np.stack([self._carried.get(a, blank) for a in agents])
            feed = {name: x.astype(_type_of(self._inputs[name])) for name, x in feed.items()}
            results = dict(
                zip(self._model.outputs, self._model.session.run(None, feed), strict=True)
            )
            if self._memory:
                self._carried.update(zip(agents, results[_MEMORIES[self._memory]], strict=True))
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise self._misfit(describe(error)) from error
        return self._actions(results, masks)

    def _actions(self, results: Columns, masks: Array) -> Array:
        spec = self._spaces.action
        count = len(masks)
        prefixes = ("", "deterministic_")[:: 1 if self._model.plays_as_judged else -1]
        unity = [
            next((results[k] for x in prefixes if (k := f"{x}{kind}_actions") in results), None)
            for kind in ("discrete", "continuous")
        ]
        ours = "actions" in results and self._inputs.keys() & {"states", "image_0"}
        parts = [x for x in unity if x is not None] or [results[self._output]]
        rows = np.hstack([np.reshape(x, (count, -1)) for x in parts]).astype(np.float32)
        if "state_ins" in self._inputs:
            rows = self._from_godot(rows)
        if scored := rows.shape[1] == spec.choices + spec.continuous != spec.size:
            scores = np.where(masks, rows[:, : spec.choices], -np.inf)  # Logits, probs or values.
            choices = [scores[:, at].argmax(axis=1) for at in spec.branch_columns()]
            rows = np.column_stack([*choices, rows[:, spec.choices :]]).astype(np.float32)
        if rows.shape[1] != spec.size:
            raise self._misfit(f"it gives {rows.shape[1]} values, and an action has {spec.size}")
        godot_values = "state_ins" in self._inputs and self._model.plays_as_judged and not scored
        if not (ours or godot_values):  # Others count each branch from 0.
            rows[:, : len(spec.branches)] += spec.starts
        return spec.low + (rows + 1) / 2 * (spec.high - spec.low) if self._stretches else rows

    def _from_godot(self, rows: Array) -> Array:
        """Return scores and then means, where each continuous key has log stds after its means."""
        spec = self._spaces.action
        if rows.shape[1] != spec.choices + 2 * spec.continuous or spec.starts.any():
            return rows
        parts = {}
        at = 0
        for key in action_keys(spec):
            parts[key.columns[0]] = rows[:, at : at + key.size]
            at += key.size if key.discrete else 2 * key.size
        return np.hstack([parts[first] for first in sorted(parts)])

    def _misfit(self, cause: str) -> InputError:
        inputs = ", ".join(f"{name} {x.shape}" for name, x in self._inputs.items())
        return InputError(
            f"{self._path} does not fit the env: {cause}. It takes {inputs}, and the env has "
            f"{self._spaces}. Give the env that it was trained in, with the same wrappers. For a "
            "Dict observation, name the file's inputs after its keys."
        )


def _type_of(tensor: Any) -> Any:
    name = tensor.type.removeprefix("tensor(").removesuffix(")")
    return _TYPES.get(name, name)


Feeder = Callable[[Columns], Array]
_ONLY_RESHAPING = ("Reshape", "Identity", "Flatten", "Squeeze", "Unsqueeze")


class MisfitError(Exception):
    """The model does not take the env's observations, or does not give its actions."""


class Model:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise MissingFileError(f"{path} does not exist. Check the path.")
        check_size(path, "its size", path.stat().st_size)
        check_not_pointer(path)
        self._path = path
        try:
            model = onnx.load(path)  # It finds weights that PyTorch put in a file beside it.
            self._graph = graph = model.graph
            self._makers = {name: node for node in graph.node for name in node.output}
            known = {*self._makers, *(x.name for x in (*graph.initializer, *graph.input))}
            for unmade in [x for x in graph.output if x.name not in known]:  # ML-Agents has some.
                graph.output.remove(unmade)
            notes = {entry.key: entry.value for entry in model.metadata_props}
            names = json.loads(notes.get(COLUMN_NAMES, "{}"))
            self.column_names = {role: list(map(str, x)) for role, x in names.items()}
            self.session = onnx_session(model.SerializeToString())
        except Exception as error:
            raise InputError(
                f"{path} is no ONNX model that can be run ({describe(error)}). Export it again."
            ) from error
        self.inputs = {x.name: x for x in self.session.get_inputs()}
        self.outputs = [x.name for x in self.session.get_outputs()]
        self.plays_as_judged = (model.producer_name, model.producer_version) == PRODUCER
        """Its plain outputs are the play that its run chose, and not training's noise."""
        self.one_at_a_time = any(x.shape[:1] == [1] for x in self.inputs.values())

    def ends_in_tanh(self, output: str) -> bool:
        node = self._makers.get(output)
        while node and node.op_type in _ONLY_RESHAPING:
            node = self._makers.get(node.input[0])
        return bool(node and node.op_type == "Tanh")

    def feeder(self, name: str, spec: ObservationSpec, alone: bool) -> Feeder:
        """Return what makes this input from a batch of observations."""
        column, at, own = _part_for(name, spec, alone)
        declared = [n if isinstance(n, int) else 0 for n in self.inputs[name].shape]
        shape = (-1, *declared[1:])
        if math.prod(declared[1:]) != math.prod(own):
            if math.prod(declared) != math.prod(own):
                raise MisfitError(f"{name!r} takes {declared[1:]}, and the env gives {list(own)}")
            shape = tuple(declared)  # It has no batch axis.
            self.one_at_a_time = True
        axes = _turn(name, own, shape[-3:]) if name not in spec.shapes else None
        scale = self._pixel_scale(name) if column in spec.images else 1

        def feed(observations: Columns) -> Array:
            x = observations[column][:, at].reshape(-1, *own) * scale
            return np.asarray((x.transpose(axes) if axes else x).reshape(shape))

        return feed

    def _pixel_scale(self, name: str) -> float:
        if re.fullmatch(r"(obs|visual_observation)_\d+", name):
            return 1 / 255
        if "int" in self.inputs[name].type or np.isclose(self._scalars(), [[255], [1 / 255]]).any():
            return 1
        convolves = any(node.op_type == "Conv" for node in self._graph.node)
        log.warning(
            "%s does not show the scale of its pixels, so it gets %s. If it plays badly, export it "
            "with a uint8 input, and with any scaling inside.",
            self._path,
            "0 to 1" if convolves else "0 to 255",
        )
        return 1 / 255 if convolves else 1

    def _scalars(self) -> list[Any]:
        constants = (x.t for node in self._graph.node for x in node.attribute if x.name == "value")
        single = (x for x in (*self._graph.initializer, *constants) if math.prod(x.dims) == 1)
        values = (numpy_helper.to_array(tensor) for tensor in single)
        return [x.item() for x in values if x.dtype.kind == "f"]


def _part_for(name: str, spec: ObservationSpec, alone: bool) -> tuple[str, slice, tuple[int, ...]]:
    """Return the array, its columns and their shape, for an input of this name."""
    keys = [".".join(map(str, leaf.path)) for leaf in spec.leaves]
    numbered = {f"obs_{i}": i for i in range(len(keys))} | {key: i for i, key in enumerate(keys)}
    cameras = [i for i, leaf in enumerate(spec.leaves) if len(leaf.shape) == 3]
    numbered |= {f"visual_observation_{n}": i for n, i in enumerate(cameras)}
    if name in spec.shapes:
        return name, slice(None), spec.shapes[name]
    if name in numbered or (alone and len(keys) == 1):
        i = numbered.get(name, 0)
        return *spec.places[i], spec.leaves[i].shape
    if name == "vector_observation" or (alone and len(spec.shapes) == 1):
        return "states", slice(None), spec.shapes["states"]
    raise MisfitError(f"nothing in the observation is called {name!r}")


def _turn(name: str, own: tuple[int, ...], wanted: tuple[int, ...]) -> tuple[int, ...] | None:
    """Return the order of axes that moves an image's channels to where the model has them."""
    if len(own) != 3 or len(wanted) != 3 or -1 in wanted:
        return None
    if wanted == (own[2], *own[:2]):
        return 0, 3, 1, 2
    if wanted == own:
        return None
    if wanted == (*own[1:], own[0]):
        return 0, 2, 3, 1
    raise MisfitError(f"{name!r} takes {list(wanted)}, and the env gives {list(own)}")
