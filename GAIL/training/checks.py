"""Refuses settings that contradict each other or the data, or that would not fit in memory."""

import math
from collections.abc import Collection
from pathlib import Path

from GAIL.config import Config
from GAIL.data.capacity import check_fits
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import Episodes, corrected_rows
from GAIL.errors import InputError
from GAIL.policy.file import PolicyData
from GAIL.policy.heads import HEADS
from GAIL.runs.folder import RunFolder
from GAIL.spaces import Spaces
from GAIL.spaces.encoding import Encoding
from GAIL.terminal import flag_of

_BOOKKEEPING = 150
"""Bytes for each slot's links, sampling trees and small columns."""
_COPIES = 4
"""Of a drawn row: as it is taken, framed, shifted, and handed to TensorFlow."""

MOST_CATEGORIES = 10_000
"""Each value of a Discrete observation is an input of the networks."""


def check_footprint(config: Config, spaces: Spaces) -> None:
    layouts = Encoding(image_size=config.image_size).images(spaces)
    seen = 4 * spaces.observation.size + sum(math.prod(p.shape) for p in layouts.values())
    raw = 4 * spaces.observation.size + sum(map(math.prod, spaces.observation.images.values()))
    smaller = " or --image-size" if layouts else ""
    drawn = config.round_steps + config.disc_steps * config.tuned.batch_size
    working = _COPIES * (config.round_steps * raw + drawn * config.frames * seen)
    check_fits("A round", working, f"Lower --round-steps, --batch-size, --frames{smaller}.")
    if config.needs.replay:
        slot = seen + 4 * config.memory + 16 * spaces.action.size + _BOOKKEEPING
        # Last observations take slots too, but a run seldom fills more than its steps.
        slots = config.buffer_slots
        if not config.open_ended:
            slots = min(slots, config.tuned.steps + config.round_steps)
        what = f"A replay buffer of {slots:,} rows"
        check_fits(what, working + slots * slot, f"Lower --buffer-size{smaller}.")


def check_categories(spaces: Spaces, start: PolicyData | None) -> None:
    """Refuse to design a network for too many. One that exists already may go on."""
    count = _categories(spaces)
    if count > max(MOST_CATEGORIES, _categories(start.spaces) if start else 0):
        raise InputError(
            f"The observation {spaces.observation} has {count:,} discrete values, and each would "
            f"be an input of the networks. The limit is {MOST_CATEGORIES:,}. Split it into its "
            "parts, such as a row and a column, as a MultiDiscrete or a Box."
        )


def _categories(spaces: Spaces) -> int:
    return sum(n for leaf in spaces.observation.leaves for _, n in leaf.choices())


def with_checked_head(
    config: Config, spaces: Spaces, demos: Demonstrations | None, start: PolicyData | None
) -> Config:
    """Refuse what would have no effect, or would leave the planner untrained."""
    can_clone = bool(demos and demos.has_actions)
    can_plan = can_clone and spaces.action.continuous
    of_flow = config.chunk or config.plan_noise is not None
    if of_flow and config.head == "auto" and can_plan:
        config = config.replace(head="flow")
    if of_flow and config.head != "flow":
        raise InputError(
            "--chunk and --plan-noise belong to the flow head, which needs continuous actions to "
            "clone. This run has the gaussian head, so leave them out."
        )
    if config.clone_steps and not (can_clone and config.needs.env):
        fix = "Use --steps." if can_clone else "These demonstrations have no actions."
        raise InputError(f"--clone-steps is for the cloning before ppo or dac. {fix}")
    if config.head != "flow" or start:
        return config
    if not can_plan:
        raise InputError(
            "--head flow plans continuous actions, and learns them from demonstrations. This run "
            "has none, so leave --head out."
        )
    if config.needs.env and (config.clone_steps == 0 or not config.tuned.bc_weight):
        raise InputError(
            "The flow head learns to plan only by cloning. Leave out --bc-weight 0 and "
            "--clone-steps 0, or give --head gaussian."
        )
    if config.subsample > 1 and config.chunk > 1:
        raise InputError("A chunk is learned from consecutive steps. Leave --subsample out.")
    return config.replace(chunk=1) if config.subsample > 1 else config


def shaped_like(config: Config, given: Collection[str], start: PolicyData) -> Config:
    shape = {name: x for name, x in start.encoding._asdict().items() if hasattr(config, name)}
    shape |= {"hidden": start.layer_sizes[:-1], **start.head.settings()}
    shape["styles"] = bool(start.encoding.styles)
    if start.timing.hands:
        shape["humanlike"] = True
    if not config.period:
        shape["period"] = 1 if config.needs.replay else start.timing.period
    for name, wanted in config.settings().items():
        if name in given and shape.get(name, wanted) != wanted and not config.leaves_open(name):
            flag = flag_of(name)
            raise InputError(
                f"{config.init_from} has {flag} {shape[name]}, and a run that starts from it keeps "
                f"that network. Leave out {flag}, or --init-from."
            )
    return config.replace(**shape)


def check_objective(config: Config, memory: Episodes | None) -> None:
    if config.head not in ("auto", *HEADS):
        raise InputError(f"The setting head is {config.head!r}. Give auto, {', '.join(HEADS)}.")
    if config.period > 1 and (config.memory or config.needs.replay or config.head == "flow"):
        raise InputError(
            "With --memory, --algo dac or --head flow, a policy decides at every step. Leave "
            "--period out."
        )
    if config.humanlike and not (memory and memory.actions.size and config.subsample == 1):
        raise InputError(
            "--humanlike measures the player's actions, step by step. Give demonstrations that "
            "have them, and no --subsample."
        )
    if config.humanlike and config.needs.replay:
        raise InputError("--algo dac cannot learn through a delay. Leave out that, or --humanlike.")
    if config.memory and config.subsample > 1:
        raise InputError("--memory learns from consecutive steps. Leave --subsample out.")
    if memory is None and (config.needs.demos or config.gail_weight):
        raise InputError(
            "There are no demonstrations. Give some with --demos (`gail record` makes them), or "
            "train on the env's own reward with --algo ppo --gail-weight 0 --env-weight 1."
        )
    if memory and config.needs.env and corrected_rows(memory).all():
        add = RunFolder(Path(config.init_from)).demos if config.init_from else "FOLDER"
        raise InputError(
            "These are all corrections, which do not show how the expert's own episodes go and "
            f"end. Add whole ones, as with --demos {add}, or use --algo bc."
        )
    if (config.env_share or config.extra_reward) and not config.needs.env:
        raise InputError("--algo bc only clones, so it cannot use a reward. Leave it out.")
    if config.prioritised and config.ending_share:
        raise InputError("--prioritised and --ending-share are two ways to draw rows. Choose one.")
    if not config.needs.env and memory and not memory.actions.size:
        raise InputError("These demonstrations have no actions to clone. Use --algo ppo.")
    if config.needs.env and not (config.gail_weight or config.env_share or config.extra_reward):
        raise InputError(
            "--gail-weight and --env-weight are both 0, so there is no reward. "
            "Add --env-weight 1 for plain PPO, or use --algo bc to clone only."
        )
