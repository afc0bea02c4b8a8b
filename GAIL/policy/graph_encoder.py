"""The encoder in ONNX. `learning/networks/encoder.py` is its twin, and explains it."""

import math
from typing import NamedTuple

from GAIL.arrays import Columns, under_prefix
from GAIL.policy.carried import Carried
from GAIL.policy.file import FEATURE_LIMIT, PolicyData
from GAIL.policy.onnx_builder import FLOAT, UINT8, Graph
from GAIL.spaces.encoding import MEMORY_GAIN, PRESENT, ImageLayout


class Inputs(NamedTuple):
    states: str | None
    images: list[str]
    """As floats from 0 to 255, in NCHW."""
    carried: Carried


def pack_inputs(g: Graph, policy: PolicyData) -> Inputs:
    """Declare inputs named and typed as a pack's arrays, and `memory_in`."""
    spec = policy.spaces.observation
    images = []
    for name, layout in policy.encoding.images(policy.spaces).items():
        shape = spec.images[name]
        x = g.op("Cast", g.input(name, shape, UINT8), to=FLOAT)
        if len(shape) == 2:
            x = g.reshape(x, 1, *shape)
        elif not layout.channels_first:
            x = g.op("Transpose", x, perm=[0, 3, 1, 2])
        images.append(x)
    size = policy.carried_size
    states = g.input("states", (spec.size,)) if spec.size else None
    return Inputs(states, images, Carried(g, g.input("memory_in", (size,)) if size else None))


def encode(g: Graph, policy: PolicyData, inputs: Inputs) -> str:
    """Return the features."""
    size = policy.encoding.carried_size(policy.spaces)
    earlier = inputs.carried.take(size) if size else None
    encoding = policy.encoding
    weights = under_prefix("encoder/", policy.weights)
    layouts = encoding.images(policy.spaces)
    parts = [_vector(g, policy, inputs.states)] if inputs.states else []
    for i, (image, layout) in enumerate(zip(inputs.images, layouts.values(), strict=True)):
        centred = g.op("Sub", _shrunk(g, image, layout), policy.scaling.image_mean[i])
        parts.append(
            g.reshape(g.op("Div", centred, policy.scaling.image_scale[i]), math.prod(layout.shape))
        )
    carried: list[str] = []
    if earlier and encoding.frames > 1:
        parts, carried = _stacked(g, policy, parts, earlier)
    for i, (name, layout) in enumerate(layouts.items(), bool(inputs.states)):
        height, width, channels = layout.shape
        stack = g.reshape(parts[i], encoding.frames * channels, height, width)
        parts[i] = _seen(g, under_prefix(f"{name}/", weights), stack, layout, encoding.frames)
    if encoding.sensors(policy.spaces):
        parts[:1] = _structured(g, policy, parts[0])
    x = g.join(parts)
    if earlier and encoding.memory:
        before = g.columns(earlier, slice(0, encoding.memory))
        carried.insert(0, _remembered(g, under_prefix("memory/", weights), x, before))
        x = g.join([x, carried[0]])
    inputs.carried.put(*carried)
    return x


def _vector(g: Graph, policy: PolicyData, states: str) -> str:
    numeric, category_columns, categories = policy.spaces.observation.feature_plan()
    width = policy.spaces.observation.size
    features = []
    if len(numeric):
        x = g.pick(states, width, numeric) if len(categories) else states
        x = g.op("Div", g.op("Sub", x, policy.scaling.state_mean), policy.scaling.state_scale)
        features.append(g.op("Clip", x, min=-FEATURE_LIMIT, max=FEATURE_LIMIT))
    if len(categories):
        features.append(g.one_hot(g.pick(states, width, category_columns), categories))
    return g.join(features)


def _structured(g: Graph, policy: PolicyData, vector: str) -> list[str]:
    encoding = policy.encoding
    width = policy.spaces.observation.size

    def of_each_frame(at: slice) -> list[str]:
        firsts = range(0, encoding.frames * width, width)
        return [g.columns(vector, slice(first + at.start, first + at.stop)) for first in firsts]

    parts = [part for at in encoding.plain_columns(policy.spaces) for part in of_each_frame(at)]
    for name, sensor in encoding.sensors(policy.spaces).items():
        weights = under_prefix(f"encoder/{name}/", policy.weights)
        frames = of_each_frame(sensor.columns)
        if sensor.image:
            images = [
                g.op("Transpose", g.reshape(x, *sensor.shape), perm=[0, 3, 1, 2]) for x in frames
            ]
            parts.append(_seen(g, weights, g.join(images), sensor.image, encoding.frames))
        else:
            parts += [_pooled(g, weights, x, *sensor.shape) for x in frames]
    return parts


def _pooled(g: Graph, weights: Columns, x: str, entities: int, values: int) -> str:
    x = g.reshape(x, values)
    size = len(weights["b1"])
    present = g.op(
        "Clip", g.op("MatMul", g.op("Mul", x, x), [[PRESENT]] * values), min=0.0, max=1.0
    )
    for i in range(2):
        x = g.op("Relu", g.op("Gemm", x, weights[f"w{i}"], weights[f"b{i}"]))
    x = g.reshape(g.op("Mul", x, present), entities * size)
    while entities > 1:  # The two halves may share their middle entity.
        half = -(-entities // 2)
        first = slice(0, half * size)
        last = slice((entities - half) * size, entities * size)
        x = g.op("Max", g.columns(x, first), g.columns(x, last))
        entities = half
    return x


def _shrunk(g: Graph, image: str, layout: ImageLayout) -> str:
    if layout.factor == 1:
        return image
    side = [layout.factor] * 2
    area = layout.factor**2
    mean = g.op("AveragePool", image, kernel_shape=side, strides=side)
    # The extra half keeps rounding errors from tipping a value that lies on a boundary.
    return g.op("Floor", g.op("Add", mean, (area // 2 + 0.5) / area))


def _stacked(
    g: Graph, policy: PolicyData, parts: list[str], carried: str
) -> tuple[list[str], list[str]]:
    """Put the earlier frames before each part. At an episode's start, its first one repeats."""
    frames = policy.encoding.frames
    at = policy.encoding.memory + 1
    starting = g.op("Sub", 1.0, g.columns(carried, slice(at - 1, at)))
    stacks = []
    kept = [g.op("Add", g.op("Mul", starting, 0.0), 1.0)]
    sizes = filter(None, policy.encoding.frame_sizes(policy.spaces))
    for part, size in zip(parts, sizes, strict=True):
        stored = g.columns(carried, slice(at, at := at + (frames - 1) * size))
        earlier = g.op("Add", stored, g.op("Mul", g.join([part] * (frames - 1)), starting))
        stacks.append(g.join([earlier, part]))
        kept.append(g.columns(stacks[-1], slice(size, frames * size)))
    return stacks, kept


def _seen(g: Graph, weights: Columns, x: str, layout: ImageLayout, frames: int) -> str:
    for i, (height, width) in enumerate(layout.maps[:-1]):
        kernel = weights[f"kernel{i}"]
        pads = [1, 1, 1 + height % 2, 1 + width % 2]
        operands = g.op("Relu", x) if i else x, kernel.transpose(3, 2, 0, 1), weights[f"bias{i}"]
        x = g.op("Conv", *operands, kernel_shape=[4, 4], strides=[2, 2], pads=pads)
    size = len(weights["w0"]) if layout.convolutions else frames * math.prod(layout.shape)
    flat = g.reshape(g.op("Transpose", x, perm=[0, 2, 3, 1]), size)
    if not layout.convolutions:
        return flat
    grid = layout.grid()
    channels = kernel.shape[3]
    attention = g.op("Softmax", g.reshape(x, len(grid)), axis=1)
    keypoints = g.reshape(g.op("MatMul", attention, grid), 2 * channels)
    dense = g.op("Gemm", g.op("Relu", flat), weights["w0"] / len(grid) ** 0.5, weights["b0"])
    return g.join([keypoints, g.op("Tanh", dense)])


def _remembered(g: Graph, weights: Columns, x: str, before: str) -> str:
    hidden = g.op("Relu", g.op("Gemm", x, weights["w0"], weights["b0"]))
    both = g.op("Gemm", hidden, MEMORY_GAIN * weights["w1"], MEMORY_GAIN * weights["b1"])
    units = len(weights["b1"]) // 2
    gate = g.op("Sigmoid", g.columns(both, slice(0, units)))
    candidate = g.op("Tanh", g.columns(both, slice(units, 2 * units)))
    return g.op("Add", before, g.op("Mul", gate, g.op("Sub", candidate, before)))
