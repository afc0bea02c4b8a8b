"""Unity's `.demo` files: protobuf messages, each behind its length."""

import importlib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from GAIL import mlagents_compat as mlagents
from GAIL.arrays import Array, take
from GAIL.data.memory import GAILMem
from GAIL.data.npz import check_size
from GAIL.data.record import End
from GAIL.errors import InputError
from GAIL.formats.assembly import from_steps, set_finals
from GAIL.formats.interface import Candidate, Found
from GAIL.spaces import ActionSpec
from GAIL.spaces.unity import unity_spaces
from GAIL.terminal import logger

log = logger(__name__)

_BRAIN_AT = 33
_CLEARLY = 0.9
_OLD_CAMERAS = {2}


def find(file: Candidate) -> Found | None:
    if not (file.head and is_demo(file.head)):
        return None
    return Found(file.path, lambda: ("unity", read_demo(file.path, file.action_offset)))


def is_demo(head: bytes) -> bool:
    """The file starts with a short message whose first field is the API version, 1."""
    return len(head) > _BRAIN_AT and 2 <= head[0] < 128 and head[1:3] == b"\x08\x01"


def read_demo(path: Path, action_offset: int | None = None) -> GAILMem:
    """Pair the observation in record i with the action in record i + `action_offset`.

    Unity's recorder stores the previous action, so that is 1. Some old files are aligned already,
    which shows in their last record having no action.
    """
    brain, records = _read_records(path)
    infos = [record.agent_info for record in records]
    _settle_actions(path, brain, records)
    starts = np.flatnonzero([not info.done for info in infos[:-1]])
    if not len(starts):
        raise InputError(f"{path} holds no steps. Record for longer.")
    for i in mlagents.declared_channels_first(infos[0]):
        _settle_order(path, [info.observations[i] for info in infos])
    behavior = mlagents.module("rpc_utils").behavior_spec_from_proto(brain, infos[0])
    size = sum(np.prod(spec.shape, dtype=float) for spec in behavior.observation_specs)
    check_size(path, "its observations", int(size) * len(infos))
    sensors = [
        np.stack([mlagents.read_sensor(info.observations[i]) for info in infos])
        for i in range(len(behavior.observation_specs))
    ]
    spaces = unity_spaces(behavior, [values[0] for values in sensors])
    if action_offset is None:
        action_offset = int(records[-1].action_info.ByteSize() > 0)

    following = [infos[i + 1] for i in starts]
    dones = np.array([info.done for info in following[:-1]] + [True])
    observations = spaces.observation.from_tree(sensors)
    memory = from_steps(
        path,
        take(observations, starts),
        np.stack([_action(records[i + action_offset].action_info, spaces.action) for i in starts]),
        np.array([info.reward + info.group_reward for info in following]),
        dones,
        _masks([infos[i] for i in starts], spaces.action),
    )
    memory.endings()["ends"][:] = [_end(infos[i + 1]) for i in starts[dones]]
    set_finals(memory, take(observations, starts[dones] + 1))
    record = memory.record
    record.spaces = spaces
    record.expert = "Unity recorder"
    record.action_offset = action_offset
    names = [name or f"sensor {i}" for i, name in enumerate(spaces.sensors or ())]
    roles = {"action": ["actions"], "reward": ["reward", "group_reward"]}
    record.read_as = [{"state": names} | roles | {"ends": ["done", "max_step_reached"]}]
    return memory


def _settle_order(path: Path, sensor: list[Any]) -> None:
    """A file does not name its package, but in the true order a cell resembles its neighbours."""
    channels, height, width = sensor[0].shape
    if channels == 1:
        return
    values = np.array([frame.float_data.data for frame in sensor[:: len(sensor) // 200 + 1]])
    as_declared = _roughness(values.reshape(-1, channels, height, width).transpose(0, 2, 3, 1))
    channels_last = _roughness(values.reshape(-1, height, width, channels))
    mended = as_declared < _CLEARLY * channels_last
    if not mended:
        for frame in sensor:
            mlagents.declare_channels_last(frame)
    if not mended and channels_last >= _CLEARLY * as_declared:
        log.warning(
            "%s: the values of the sensor %r do not show their order, so they are read as "
            "ML-Agents 3.0 to 4.0.0 write them. With a later one, set its compression to PNG.",
            path,
            sensor[0].name,
        )


def _roughness(images: Array) -> float:
    return float(sum(np.abs(np.diff(images, axis=axis)).sum() for axis in (1, 2)))


def describe_pairing(offset: int) -> str:
    where = "the next record, as Unity's recorder saves it" if offset else "its own record"
    return f"each observation's action is in {where} (--action-offset {offset})"


def _read_records(path: Path) -> tuple[Any, list[Any]]:
    data = path.read_bytes()
    meta = mlagents.messages("demonstration_meta").DemonstrationMetaProto
    count = meta.FromString(next(_messages(data, 0))).number_steps
    messages = _messages(data, _BRAIN_AT)
    brain = mlagents.messages("brain_parameters").BrainParametersProto.FromString(
        next(messages, b"")
    )
    pair = mlagents.messages("agent_info_action_pair").AgentInfoActionPairProto
    stored = list(islice(messages, count or None))
    if any(map(_is_bare, stored[:2])):
        records = [_from_bare(path, pair, message) for message in stored]
    else:
        records = [pair.FromString(message) for message in stored]
    if len(records) < count:
        raise InputError(
            f"{path} is cut off: it has {len(records):,} of its {count:,} records. "
            "Copy it again from its source."
        )
    if not count and records:
        log.warning("%s was not closed properly. Rescued its %d records.", path, len(records))
    return brain, records


def _is_bare(message: bytes) -> bool:
    """A pair has only the fields 1 and 2."""
    empty = importlib.import_module("google.protobuf.empty_pb2").Empty
    return any(field.field_number > 2 for field in _unknown(empty.FromString(message)))


def _unknown(message: Any) -> Any:
    return importlib.import_module("google.protobuf.unknown_fields").UnknownFieldSet(message)


def _from_bare(path: Path, pair: Any, message: bytes) -> Any:
    """Bring a record of ML-Agents 0.6 to 0.11 up to date. Its other fields are as now."""
    record = pair()
    record.agent_info.MergeFromString(message)
    old = {field.field_number: field.data for field in _unknown(record.agent_info)}
    if old.keys() & _OLD_CAMERAS or record.agent_info.observations:
        raise InputError(
            f"{path} is too old: it has cameras as ML-Agents stored them up to 0.11. Record anew."
        )
    values, actions = (np.frombuffer(old.get(number, b""), "<f4").tolist() for number in (1, 4))
    sensor = record.agent_info.observations.add(name="VectorSensor", shape=[len(values)])
    sensor.float_data.data.extend(values)
    record.action_info.vector_actions_deprecated.extend(actions)
    return record


def _settle_actions(path: Path, brain: Any, records: list[Any]) -> None:
    """Make the header say what the records hold. Nothing in Unity checks that it does."""
    spec = brain.action_spec
    taken = [x.action_info for x in records]
    taken = [x for x in taken if x.discrete_actions or x.continuous_actions]
    if not taken:
        return
    highest = np.max([x.discrete_actions for x in taken], axis=0).astype(int).tolist()
    stated = list(spec.discrete_branch_sizes)
    sizes = [max(value + 1, 2) for value in highest]
    if len(highest) == len(stated):
        sizes = [max(value + 1, size) for value, size in zip(highest, stated, strict=True)]
        for i in np.flatnonzero(np.not_equal(sizes, stated)):
            log.warning(
                "%s: branch %d has size %d, but holds %d. Set its size to %d in Behavior "
                "Parameters.",
                path, i, stated[i], highest[i], sizes[i],
            )  # fmt: skip
    else:
        sizes[: len(stated)] = map(max, sizes, stated)
        log.warning(
            "%s: its header lacks branches that an ActuatorComponent adds. From the values that "
            "were played, the sizes are at least %s.",
            path,
            sizes,
        )
    check_size(path, "its action masks", sum(sizes) * 100 * len(records))
    spec.discrete_branch_sizes[:] = sizes
    spec.num_discrete_actions = len(sizes)
    spec.num_continuous_actions = len(taken[0].continuous_actions)


def _messages(data: bytes, position: int) -> Iterator[bytes]:
    """Yield each whole message. A crash leaves half of one, or zeros, at the end."""
    while True:
        length = 0
        for shift, byte in enumerate(data[position : position + 5]):
            length |= (byte & 127) << 7 * shift
            position += 1
            if byte < 128:
                break
        if not length or position + length > len(data):
            return
        yield data[position : position + length]
        position += length


def _action(action: Any, spec: ActionSpec) -> Array:
    values = [*action.discrete_actions, *action.continuous_actions]
    values = values or list(action.vector_actions_deprecated)
    # With an offset chosen by hand, the last record of an old file has no action to give.
    return np.array(values or [0] * spec.size, np.float32).reshape(spec.size)


def _masks(infos: list[Any], spec: ActionSpec) -> Array | None:
    masks = np.ones((len(infos), spec.choices), bool)
    for row, info in zip(masks, infos, strict=True):
        if len(info.action_mask) == spec.choices:
            row[:] = np.logical_not(info.action_mask)
    return None if masks.all() else masks


def _end(info: Any) -> End:
    if not info.done:
        return End.CUT
    return End.TIMEOUT if info.max_step_reached else End.TERMINATED
