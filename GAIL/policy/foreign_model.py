"""Opens another tool's ONNX file, and finds out how it takes its observations."""

import json
import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import numpy_helper

from GAIL.arrays import Array, Columns
from GAIL.data.npz import check_size
from GAIL.errors import InputError, MissingFileError, describe
from GAIL.files import check_not_pointer
from GAIL.policy.acting import onnx_session
from GAIL.policy.onnx_builder import COLUMN_NAMES, PRODUCER
from GAIL.spaces import ObservationSpec
from GAIL.terminal import logger

log = logger(__name__)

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
