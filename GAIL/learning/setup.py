"""What every algorithm is composed from."""

import dataclasses
from typing import NamedTuple

from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.learning.expert_rows import ExpertRows
from GAIL.learning.networks.actor import Actor
from GAIL.learning.networks.encoder import Encoder
from GAIL.learning.scaling import choose_scaling
from GAIL.learning.streams import Stream
from GAIL.policy.file import PolicyData
from GAIL.policy.heads import HEADS
from GAIL.runs.checkpoints import Parts
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding


class Setup(NamedTuple):
    config: Config
    start: PolicyData
    actor: Actor
    experts: ExpertRows | None
    parts: Parts


def set_up(
    config: Config, spaces: Spaces, demos: Demonstrations | None, start: PolicyData | None
) -> Setup:
    encoding = Encoding(config.frames, config.memory, config.image_size, config.flat_sensors)
    encoder = Encoder(spaces, encoding)
    if start is None:
        head = HEADS[config.head]()
        rng = Stream.ACTOR.of(config.seed)
        weights = head.initial(spaces.action, [encoder.size, *config.hidden], rng)
        scaling = choose_scaling(spaces, encoding, demos)
        start = PolicyData(spaces, scaling, weights | encoder.initial(rng), encoding, head)
    start = dataclasses.replace(start, spaces=spaces)  # The env's bounds hold from now on.
    experts = ExpertRows(demos, encoder, config) if demos else None
    return Setup(config, start, Actor(start, encoder), experts, Parts())
