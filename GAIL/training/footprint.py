"""Estimates the memory that a run's rows will take, and refuses too much."""

import math

from GAIL.config import Config
from GAIL.data.capacity import check_fits
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding

_BOOKKEEPING = 150
"""Bytes for each slot's links, sampling trees and small columns."""
_COPIES = 4
"""Of a drawn row: as it is taken, framed, shifted, and handed to TensorFlow."""


def check_footprint(config: Config, spaces: Spaces) -> None:
    layouts = Encoding(image_size=config.image_size).images(spaces)
    seen = 4 * spaces.observation.size + sum(math.prod(p.shape) for p in layouts.values())
    raw = 4 * spaces.observation.size + sum(map(math.prod, spaces.observation.images.values()))
    smaller = " or --image-size" if layouts else ""
    drawn = config.round_steps + config.disc_steps * config.batch_size
    working = _COPIES * (config.round_steps * raw + drawn * config.frames * seen)
    check_fits("A round", working, f"Lower --round-steps, --batch-size, --frames{smaller}.")
    if config.needs.replay:
        slot = seen + 4 * config.memory + 16 * spaces.action.size + _BOOKKEEPING
        # Last observations take slots too, but a run seldom fills more than its steps.
        slots = config.buffer_slots
        if not config.open_ended:
            slots = min(slots, config.steps + config.round_steps)
        what = f"A replay buffer of {slots:,} rows"
        check_fits(what, working + slots * slot, f"Lower --buffer-size{smaller}.")
