"""What every algorithm is composed from."""

import dataclasses
from typing import NamedTuple

from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.learning.compiler import Compiler
from GAIL.learning.expert_rows import ExpertRows
from GAIL.learning.networks.actor import Actor
from GAIL.learning.networks.encoder import Encoder
from GAIL.learning.scaling import choose_scaling
from GAIL.learning.schedule import Clock, Schedule
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData
from GAIL.policy.heads import HEADS
from GAIL.policy.heads.gaussian import Examples
from GAIL.runs.checkpoints import Parts
from GAIL.spaces import Spaces


class Setup(NamedTuple):
    config: Config
    start: PolicyData
    actor: Actor
    experts: ExpertRows | None
    parts: Parts
    schedule: Schedule
    compiler: Compiler


def set_up(
    config: Config,
    spaces: Spaces,
    demos: Demonstrations | None,
    start: PolicyData | None,
    clock: Clock | None = None,
) -> Setup:
    encoding = config.encoding
    encoder = Encoder(spaces, encoding)
    experts = ExpertRows(demos, encoder, config) if demos else None
    if start is None:
        head = HEADS[config.head].of(config)
        rng = Stream.ACTOR.of(config.seed)
        weights = head.initial(spaces.action, [encoder.size, *config.hidden], rng)
        scaling = choose_scaling(spaces, encoding, demos)
        start = PolicyData(spaces, scaling, weights | encoder.initial(rng), encoding, head)
        if experts:
            start = calibrated(start, experts, encoder, first=True)
    # The env's bounds hold from now on.
    start = dataclasses.replace(start, spaces=spaces, patience=config.patience or 0)
    if config.needs.env:
        start = dataclasses.replace(start, weights=start.head.exploring(start.weights))
    parts = Parts()
    actor = Actor(start, encoder, parts, config.needs.env)
    schedule = Schedule(config, parts, clock or Clock.start())
    return Setup(
        config, start, actor, experts, parts, schedule, Compiler(config, encoder.convolves)
    )


def calibrated(
    policy: PolicyData, experts: ExpertRows, encoder: Encoder, first: bool
) -> PolicyData:
    """Let the head measure what it needs of the demonstrations."""

    def examples() -> Examples:
        rows, follows, x, _ = experts.in_order(policy, Stream.STUDY.of(0))
        x = x[:, : encoder.seen_size]
        chunks = experts.demos.chunks(rows, policy.head.steps_ahead)
        values = chunks[:, :, len(policy.spaces.action.branches) :] - policy.scaling.action_centre
        values = values / policy.scaling.action_scale
        return Examples(x, follows, encoder.plain_size, values, len(experts.demos.kept))

    weights = policy.head.calibrated(policy.weights, examples, first)
    return dataclasses.replace(policy, weights=weights)
