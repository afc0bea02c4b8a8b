"""Lets the demonstrations choose the head, its chunk and the amount of cloning, and says why."""

import dataclasses
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from GAIL.config import Config
from GAIL.data.corrections import corrected_rows
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.goal import Goal
from GAIL.data.yardstick import Yardstick
from GAIL.errors import InputError
from GAIL.policy.heads import HEADS
from GAIL.terminal import flag_of
from GAIL.training.preparation import Job

if TYPE_CHECKING:
    from GAIL.learning.study import Findings

FEWEST_ROWS = 100
"""Less than this cannot be split."""
FEWEST_FLOW_ROWS = 300
FORKING = 0.15
CHUNK = 8
STEADY_STEPS = 7
FLOW_BATCH = 128
FLOW_UPDATES = (4_000, 40_000)
"""Within these, two for each row. Convolutions get an eighth of that."""
PASSES = 200
"""Over the rows, for a plain clone to start from. A surer one of few rows would never explore."""
TRUSTED_ROWS = 1000
LEAST_CLONED = 150_000
"""Rows drawn for a trusted clone, which may be handed over, unless the whole run is shorter."""
MOST_CLONED = {False: 300_000, True: 80_000}
"""Rows drawn, without convolutions and with them."""
MORE_HELPS = 1.1
SHORT_LAMBDA = 0.75
SHORT_GAMMA = 0.95
SHORT_HALF_LIFE = 15_000
WEIGHTY_ENDINGS = {"critic_lambda": 0.97, "ending_penalty": 3.0}
"""With a short lambda, only the critic can carry a crash back to the actions that led to it."""


def chosen(job: Job) -> Job:
    """Settle what a new run's settings leave open."""
    config = job.config
    found = _studied(job)
    notes = [*_about_pauses(job), *(_about_fit(found) if found else [])]
    if config.head == "auto":
        head, reason = _head(job, found)
        config = config.replace(head=head)
        notes += [f"Chose --head {head}: {reason}."] if reason else []
    _check_flags(config, job)
    for changes, why in _changes(config, job, found):
        if changes := {k: value for k, value in changes.items() if k not in config.chosen()}:
            config = config.replace(**changes)
            flags = " ".join(_as_flag(name, value) for name, value in changes.items())
            notes += [f"Chose {flags}, {why}."] if why else []
    if patience := _patience(config, job):
        config = config.replace(patience=patience)
    about = {"notes": notes, "warnings": job.warnings} | (found._asdict() if found else {})
    return dataclasses.replace(job, config=config, study=about)


def _as_flag(name: str, value: Any) -> str:
    flag = flag_of(name)
    return flag if value is True else f"{flag} {value}"


def _check_flags(config: Config, job: Job) -> None:
    """Refuse what would have no effect, or would leave the planner untrained."""
    flow = config.head == "flow"
    can_clone = bool(job.demos and job.demos.has_actions)
    if not flow and (config.chunk or config.plan_noise is not None):
        raise InputError(
            "--chunk and --plan-noise belong to the flow head, which needs continuous actions to "
            "clone. This run has the gaussian head, so leave them out."
        )
    if config.clone_steps and not (can_clone and config.needs.env):
        fix = "Use --steps." if can_clone else "These demonstrations have no actions."
        raise InputError(f"--clone-steps is for the cloning before ppo or dac. {fix}")
    if flow and not job.start and not (can_clone and job.spaces.action.continuous):
        raise InputError(
            "--head flow plans continuous actions, and learns them from demonstrations. This run "
            "has none, so leave --head out."
        )
    skips = config.needs.env and (config.clone_steps == 0 or not config.bc_weight)
    if flow and not job.start and skips:
        raise InputError(
            "The flow head learns to plan only by cloning. Leave out --bc-weight 0 and "
            "--clone-steps 0, or give --head gaussian."
        )
    clones = not (job.start and config.needs.env) or config.clone_steps
    if flow and clones and config.subsample > 1 and config.chunk > 1:
        raise InputError("A chunk is learned from consecutive steps. Leave --subsample out.")


def _changes(
    config: Config, job: Job, found: "Findings | None"
) -> Iterator[tuple[dict[str, Any], str | None]]:
    """Yield settings, each with the reason to give for them."""
    if not (job.demos and job.demos.has_actions):
        return
    if config.head == "flow" and not job.start:
        yield _shape_of_plans(found, job.demos), "from how long actions and errors last"
    if config.needs.env:
        yield _for_the_start(config, job, job.demos), None
        yield from _for_the_rewards(config, job, job.demos)
    elif config.head == "flow":
        steps = _flow_steps(config, job, job.demos)
        yield {"batch_size": FLOW_BATCH, "steps": steps}, "for this many rows"
    elif found and found.enough_steps and found.carried_over < 0.5:
        # Its rate falls, so on average it is half of the trial's.
        yield {"steps": 2 * found.enough_steps}, "as more would learn slips by heart"


def _patience(config: Config, job: Job) -> int:
    if config.patience is not None:
        return config.patience
    head = HEADS[config.head].of(config)
    demos = job.demos
    own = demos.patience() if demos and head.may_stick(job.spaces.action, bool(demos.paused)) else 0
    return max(own, job.start.patience if job.start else 0)


def cloning_config(config: Config, steps: int) -> Config:
    """Return the settings with which a run of any algorithm clones."""
    if not config.needs.env:
        return config.replace(steps=steps)
    rate = Config(algo="bc").learning_rate
    batch = FLOW_BATCH if config.head == "flow" else Config(algo="bc").batch_size
    pace = {"round_steps": 2048, "batch_size": batch, "learning_rate": rate}
    return config.replace(algo="bc", steps=steps, hidden=config.hidden, **pace)


def _studied(job: Job) -> "Findings | None":
    config = job.config
    demos = job.demos and job.demos.whole
    if not (demos and demos.has_actions) or job.start or config.subsample > 1:
        return None
    open_question = config.head != "gaussian" and job.spaces.action.continuous and config.bc_weight
    if len(demos.kept) < FEWEST_ROWS or (config.needs.env and not open_question):
        return None
    from GAIL.learning.study import study

    steps = Config(algo="bc").steps if config.needs.env else config.steps
    return study(cloning_config(config.replace(head="gaussian"), steps), job.spaces, demos)


def _head(job: Job, found: "Findings | None") -> tuple[str, str | None]:
    if not (job.demos and job.demos.has_actions and job.spaces.action.continuous):
        return "gaussian", None
    if job.config.needs.env and (job.config.clone_steps == 0 or not job.config.bc_weight):
        return "gaussian", None
    if job.config.chunk or job.config.plan_noise is not None:
        return "flow", "you gave a setting of its own"
    if found and _lasts(found, job.demos) and _plentiful(job.demos):
        return "flow", "what the observation does not explain lasts for several steps"
    if found and found.forking > FORKING:
        return "flow", "from the same places, the play goes on in different ways"
    if not (found and _plentiful(job.demos)):
        return "gaussian", "the demonstrations are thinned, or too few to plan from"
    return "gaussian", "the play does one thing in each situation, but for noise"


def _plentiful(demos: Demonstrations) -> bool:
    """From one or two episodes, mere ignorance looks like variety."""
    return len(demos.kept) >= FEWEST_FLOW_ROWS * (1 if demos.episodes.dones.sum() > 2 else 10)


def _lasts(found: "Findings", demos: Demonstrations) -> bool:
    """Tell whether the errors look like a person's intentions. docs/algorithm.md has the figures.

    Missing a person costs far more than mistaking a script for one, so doubt counts for them.
    """
    if found.carried_over < 0.2:  # Mere noise, which the mean takes out.
        return False
    if found.steady_steps >= STEADY_STEPS:
        return found.unlearned > 0.03 or bool(demos.paused)
    return found.unlearned > 0.1 and (found.lasting > 0.15 or found.carried_over > 0.7)


def _shape_of_plans(found: "Findings | None", demos: Demonstrations) -> dict[str, Any]:
    if not (found and _lasts(found, demos)):
        return {"chunk": 1}
    # Quickly changing actions answer a body that needs them at every step.
    chunk = CHUNK if found.steady_steps >= STEADY_STEPS else max(found.steady_steps // 2, 1)
    noise = round(max(found.carried_over, 0.25) ** 0.5, 2)
    return {"chunk": chunk} | ({"plan_noise": noise} if found.carried_over < 0.8 else {})


def _flow_steps(config: Config, job: Job, demos: Demonstrations) -> int:
    updates = min(max(2 * len(demos.kept), FLOW_UPDATES[0]), FLOW_UPDATES[1])
    if config.encoding.convolves(job.spaces):
        updates = max(updates // 8, 2000)
    return max(updates * FLOW_BATCH // config.epochs, 1)


def _for_the_start(config: Config, job: Job, demos: Demonstrations) -> dict[str, Any]:
    """Say how much is cloned before the env's first step."""
    corrected = corrected_rows(demos.episodes).any()
    trusted = len(demos.kept) >= TRUSTED_ROWS
    if config.head == "flow" and (corrected or not job.start):  # Rewards cannot teach it to plan.
        steps = _flow_steps(config, job, demos)
    elif job.start or not config.bc_weight:
        return {}
    else:
        least = min(LEAST_CLONED, config.steps) if trusted else 0
        most = MOST_CLONED[config.encoding.convolves(job.spaces)]
        steps = min(max(PASSES * len(demos.kept) // config.epochs + 1, least), most)
    warm_up = min(2 * config.round_steps, config.steps // 10)
    return {"clone_steps": steps} | ({"warm_up": warm_up} if trusted else {})


def _for_the_rewards(
    config: Config, job: Job, demos: Demonstrations
) -> Iterator[tuple[dict[str, Any], str]]:
    """A nudge to a continuous action is lost in a long horizon, so shorten it where that works."""
    if config.env_weight or not job.spaces.action.continuous:
        return
    horizon: dict[str, Any] = {} if config.needs.replay else {"gae_lambda": SHORT_LAMBDA}
    if Goal(Yardstick(demos, job.spaces, config.encoding)).exists:
        if not job.spaces.action.branches:  # Choices need the long view, and the cloning loss.
            changes = horizon | {"bc_half_life": SHORT_HALF_LIFE}
            if config.head == "gaussian" and not config.needs.replay:
                changes |= WEIGHTY_ENDINGS
                if not config.asynchronous:
                    changes["take_turns"] = True  # Here, playing a round behind costs score.
            yield changes, "as the episodes lead to a goal"
    elif horizon and not config.bc_weight:
        yield horizon | {"gamma": SHORT_GAMMA}, "as only the discriminator can teach each action"


def _about_pauses(job: Job) -> list[str]:
    if not (job.demos and job.demos.paused):
        return []
    fate = "are kept, for the memory" if job.config.memory else "are left out"
    return [f"In {job.demos.paused:,} rows the player paused and nothing moved. They {fate}."]


def _about_fit(found: "Findings") -> list[str]:
    parts = []
    if found.unexplained is not None:
        parts.append(f"explains {max(1 - found.unexplained, 0):.0%} of how the actions vary")
    if found.wrong_choices is not None:
        parts.append(f"makes {1 - found.wrong_choices:.0%} of the choices as the player did")
    if not parts:
        return ["The actions are the same in 98% of the rows or more."]
    what = (
        ("episode" if found.set_aside == 1 else "episodes") if found.whole_episodes else "stretches"
    )
    advice = "More episodes of the same kind would change little."
    if found.more_helps > MORE_HELPS:
        larger = f"{found.more_helps - 1:.0%} larger"
        advice = f"From half of the data its error is {larger}, so more episodes would help."
    trial = f"On {found.set_aside} {what} set aside, a trial network {', and '.join(parts)}."
    return [trial, advice]
