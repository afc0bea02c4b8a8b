"""Makes `mlagents-envs` 0.28 work beside current TensorFlow. Every patch to it is here.

Later releases speak the same protocol, but pin Python, numpy and protobuf to old versions.
"""

import ast
import functools
import importlib
import importlib.util
import io
import os
import queue
import re
import sys
import time
import types
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from GAIL.arrays import Array
from GAIL.errors import require
from GAIL.spaces.observations import channels_first

_MESSAGES = "mlagents_envs.communicator_objects"
_OK = 200
_QUIT = 400
_NOT_SPATIAL = 1
_SPATIAL = 2  # DimensionProperty.NONE and TRANSLATIONAL_EQUIVARIANCE


def module(name: str) -> Any:
    """Import a patched module of `mlagents_envs`."""
    _patch()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        if name == "environment" and not importlib.util.find_spec("distutils"):
            importlib.import_module("setuptools")  # It supplies distutils from Python 3.12 on.
        return importlib.import_module(f"mlagents_envs.{name}")


def messages(name: str) -> Any:
    """Return the module of one .proto file."""
    return module(f"communicator_objects.{name}_pb2")


@functools.cache
def _patch() -> None:
    # While a server runs, gRPC's fork handlers crash some children before they exec, such as Ray's.
    os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")
    package = require(_MESSAGES, "unity", "Working with Unity")
    for file in Path(package.__path__[0]).glob("*_pb2.py"):
        _rebuild(file)
    rpc_utils: Any = importlib.import_module("mlagents_envs.rpc_utils")
    rpc_utils._process_maybe_compressed_observation = _read_images


def _rebuild(file: Path) -> None:
    """Build a generated module from the descriptor inside it: its own code is too old to run."""
    from google.protobuf import descriptor_pb2, descriptor_pool
    from google.protobuf.internal import builder

    name = f"{_MESSAGES}.{file.stem}"
    if name in sys.modules:
        return
    keywords = (n for n in ast.walk(ast.parse(file.read_bytes())) if isinstance(n, ast.keyword))
    call: Any = next(keyword.value for keyword in keywords if keyword.arg == "serialized_pb")
    serialized = call.args[0].value.encode("latin1")
    for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
        _rebuild(file.with_name(f"{Path(dependency).stem}_pb2.py"))
    descriptor = descriptor_pool.Default().AddSerializedFile(serialized)
    built = types.ModuleType(name)
    vars(built)["DESCRIPTOR"] = descriptor
    builder.BuildMessageAndEnumDescriptors(descriptor, vars(built))
    builder.BuildTopDescriptorsAndMessages(descriptor, name, vars(built))
    sys.modules[name] = built
    setattr(sys.modules[_MESSAGES], file.stem, built)


def _read_images(index: int, spec: Any, agents: Sequence[Any]) -> Array:
    return np.array([read_sensor(agent.observations[index]) for agent in agents])


def read_sensor(observation: Any) -> Array:
    """Return a sensor's values: uint8 if they came as PNG, and channels last if they have 3 axes.

    Unity's package declares images as HWC up to 2.x, and as CHW from 3.0.
    """
    shape = tuple(observation.shape)
    if not observation.compression_type:
        values = np.array(observation.float_data.data, np.float32).reshape(shape)
        return values.transpose(1, 2, 0) if _channels_first(observation) else values
    from PIL import Image

    data = observation.compressed_data
    width, height = Image.open(io.BytesIO(data), formats=["PNG"]).size
    if sorted(shape) != sorted(
        (height, width, channels := shape[0 if shape[:2] != (height, width) else 2])
    ):
        raise ValueError(f"a sensor of shape {shape} sent a picture of {height} by {width}")
    mapping = list(observation.compressed_channel_mapping)
    pixels = module("rpc_utils").process_pixels(data, channels, mapping)
    return np.asarray(np.rint(pixels * 255), np.uint8)


def _channels_first(observation: Any) -> bool:
    properties = list(observation.dimension_properties)
    if len(observation.shape) == 3 and properties.count(_NOT_SPATIAL) == 1:
        return bool(properties[0] == _NOT_SPATIAL)
    return channels_first(observation.shape)


def declared_channels_first(agent: Any) -> list[int]:
    """Return the uncompressed sensors that say CHW. Packages 3.0 to 4.0.0 write them as HWC."""
    sensors = enumerate(agent.observations)
    return [i for i, sensor in sensors if not sensor.compression_type and _channels_first(sensor)]


def declare_channels_last(observation: Any) -> None:
    channels, height, width = observation.shape
    observation.shape[:] = height, width, channels
    observation.dimension_properties[:] = _SPATIAL, _SPATIAL, _NOT_SPATIAL


class LoopbackCommunicator:
    """Stands where the stock communicator would, which lets any machine connect.

    `waiting` is called with the seconds waited so far, and may raise to give up.
    """

    def __init__(self, port: int, waiting: Callable[[float], None]) -> None:
        """Listen on 127.0.0.1. Port 0 takes a free one. Raises OSError if it is busy."""
        import grpc

        self._waiting = waiting
        self._message = messages("unity_message").UnityMessageProto
        self._from_unity: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._to_unity: queue.SimpleQueue[Any] = queue.SimpleQueue()
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", 2**30)]
        self._server = grpc.server(ThreadPoolExecutor(1), options=options)
        service = module("communicator_objects.unity_to_external_pb2_grpc")
        service.add_UnityToExternalProtoServicer_to_server(self, self._server)
        try:
            self.port: int = self._server.add_insecure_port(f"127.0.0.1:{port}")
        except RuntimeError as error:
            raise OSError(f"port {port} is in use") from error
        self._server.start()
        self._open = True

    def Exchange(self, request: Any, context: Any) -> Any:
        """Answer the player's call. This runs on gRPC's thread."""
        self._from_unity.put(request)
        return self._to_unity.get() if self._open else self._message(header={"status": _QUIT})

    def initialize(self, inputs: Any, poll: object = None) -> Any:
        greeting = self._receive().unity_output
        found = re.findall(r"\d+", greeting.rl_initialization_output.package_version)
        self._package = tuple(map(int, found[:3]))
        self.exchange(inputs)
        return greeting

    def exchange(self, inputs: Any, poll: object = None) -> Any:
        self._to_unity.put(self._message(header={"status": _OK}, unity_input=inputs))
        answer = self._receive()
        if (3,) <= self._package <= (4, 0, 0):
            for agents in answer.unity_output.rl_output.agentInfos.values():
                for i in declared_channels_first(agents.value[0]) if agents.value else []:
                    for agent in agents.value:
                        declare_channels_last(agent.observations[i])
        return answer.unity_output if answer.header.status == _OK else None

    def close(self) -> None:
        if self._open:
            self._open = False
            self._to_unity.put(self._message(header={"status": _QUIT}))
            self._server.stop(grace=0.5).wait()

    def _receive(self) -> Any:
        started = time.monotonic()
        while True:
            with suppress(queue.Empty):
                return self._from_unity.get(timeout=0.2)
            self._waiting(time.monotonic() - started)


def connect(
    communicator: LoopbackCommunicator, seed: int, side_channels: list[Any], num_areas: int = 1
) -> Any:
    """Return a real `UnityEnvironment` that talks through `communicator`, and launches nothing."""
    stock = module("environment").UnityEnvironment

    def step_input(self: Any, actions: dict[str, Any]) -> Any:
        # Protobuf copies lists several times as fast as the rows of an array.
        lists = {
            name: types.SimpleNamespace(
                continuous=action.continuous.tolist(), discrete=action.discrete.tolist()
            )
            for name, action in actions.items()
        }
        return stock._generate_step_input(self, lists)

    methods = {"_get_communicator": lambda *_: communicator, "_generate_step_input": step_input}
    ours = type("UnityEnvironment", (stock,), methods)
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return ours(None, seed=seed, side_channels=list(side_channels), num_areas=num_areas)
