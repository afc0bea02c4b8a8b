"""Lets the demonstrations choose the head, its chunk and the amount of cloning, and says why."""

import dataclasses
from typing import TYPE_CHECKING, Any

from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.errors import InputError
from GAIL.training.preparation import Job

if TYPE_CHECKING:
    from GAIL.learning.study import Findings

FEWEST_ROWS = 100
"""Less than this cannot be split."""
FEWEST_FLOW_ROWS = 300
LASTING = 0.05
UNLEARNED = 0.05
FORKING = 0.15
"""Above the first two, or the third, the player has several ways. See `Findings`."""
CHUNK = 8
STEADY_STEPS = 7
FLOW_BATCH = 128
FLOW_UPDATES = (4_000, 40_000)
"""Within these, two for each row. Convolutions get an eighth of that."""
PASSES = 200
"""Over the rows, for a plain clone to start from. A surer one of few rows would never explore."""
MOST_CLONED = {False: 300_000, True: 80_000}
"""Rows drawn, without convolutions and with them."""
MORE_HELPS = 1.1


def chosen(job: Job) -> Job:
    """Settle what a new run's settings leave open."""
    config = job.config
    found = _studied(job)
    notes = [*_about_pauses(job), *(_about_fit(found) if found else [])]
    if config.head == "auto":
        head, reason = _head(job, found)
        config = config.replace(head=head)
        notes += [f"Chose --head {head}: {reason}."] if reason else []
    changes: dict[str, Any] = {}
    if config.head == "flow":
        changes = _for_flow(config, job, found)
    elif found and found.enough_steps and found.carried_over < 0.5 and not config.needs.env:
        changes = {"steps": 2 * found.enough_steps}  # Its rate falls, so on average it is half.
    changes = {name: value for name, value in changes.items() if name not in config.chosen()}
    if changes:
        flags = " ".join(f"--{name.replace('_', '-')} {value}" for name, value in changes.items())
        why = (
            "for this many rows" if config.head == "flow" else "as more would learn slips by heart"
        )
        notes.append(f"Chose {flags}, {why}.")
    if config.needs.env:
        changes |= {
            k: v for k, v in _for_the_start(config, job).items() if k not in config.chosen()
        }
    about = {"notes": notes} | (found._asdict() if found else {})
    return dataclasses.replace(job, config=config.replace(**changes), study=about)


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
    demos = job.demos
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
    if job.config.needs.env and not job.config.bc_weight:
        return "gaussian", None
    if job.config.chunk:
        return "flow", "--chunk was given"
    if found and _lasts(found) and _plentiful(job.demos):
        return "flow", "what the observation does not explain lasts for several steps"
    if found and found.forking > FORKING:
        return "flow", "from the same places, the play goes on in different ways"
    if not (found and _plentiful(job.demos)):
        return "gaussian", "the demonstrations are thinned, or too few to plan from"
    return "gaussian", "the play does one thing in each situation, but for noise"


def _plentiful(demos: Demonstrations) -> bool:
    """From one or two episodes, mere ignorance looks like variety."""
    return len(demos.kept) >= FEWEST_FLOW_ROWS * (1 if demos.episodes.dones.sum() > 2 else 10)


def _lasts(found: "Findings") -> bool:
    """A player of quick, ever-changing actions is seldom a person, so that needs more evidence."""
    least = LASTING if found.steady_steps >= STEADY_STEPS else 3 * LASTING
    return found.lasting > least and found.unlearned > UNLEARNED


def _for_flow(config: Config, job: Job, found: "Findings | None") -> dict[str, Any]:
    demos = job.demos
    if not (demos and demos.has_actions and job.spaces.action.continuous):
        raise InputError(
            "--head flow plans continuous actions, and learns them from demonstrations. This run "
            "has none, so leave --head out."
        )
    if config.subsample > 1 and config.chunk > 1:
        raise InputError("--chunk learns from consecutive steps. Leave --subsample out.")
    changes: dict[str, Any] = {}
    if not job.start:
        changes["chunk"] = 1
        if found and _lasts(found):
            # Quickly changing actions answer a body that needs them at every step.
            steady = found.steady_steps
            changes["chunk"] = CHUNK if steady >= STEADY_STEPS else max(steady // 2, 1)
            if found.carried_over < 0.8:
                changes["plan_noise"] = round(max(found.carried_over, 0.25) ** 0.5, 2)
    if not config.needs.env:
        changes |= {"batch_size": FLOW_BATCH, "steps": _flow_steps(config, job, demos)}
    return changes


def _flow_steps(config: Config, job: Job, demos: Demonstrations) -> int:
    updates = min(max(2 * len(demos.kept), FLOW_UPDATES[0]), FLOW_UPDATES[1])
    if config.encoding.convolves(job.spaces):
        updates = max(updates // 8, 2000)
    return max(updates * FLOW_BATCH // config.epochs, 1)


def _for_the_start(config: Config, job: Job) -> dict[str, Any]:
    """Say how much is cloned before the env's first step."""
    demos = job.demos
    if not (demos and demos.has_actions):
        if config.clone_steps:
            raise InputError("There are no actions to clone. Leave --clone-steps out.")
        return {}
    if config.head == "flow" and not job.start:  # Rewards alone cannot teach it to plan.
        steps = _flow_steps(config, job, demos)
    elif job.start or not config.bc_weight:
        return {}
    else:
        most = MOST_CLONED[config.encoding.convolves(job.spaces)]
        steps = min(PASSES * len(demos.kept) // config.epochs + 1, most)
    warm_up = min(2 * config.round_steps, config.steps // 10)
    return {"clone_steps": steps} | ({"warm_up": warm_up} if len(demos.kept) >= 1000 else {})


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
        return ["The actions never change, so the policy will always do the same."]
    what = (
        ("episode" if found.set_aside == 1 else "episodes") if found.whole_episodes else "stretches"
    )
    advice = "More episodes of the same kind would change little."
    if found.more_helps > MORE_HELPS:
        larger = f"{found.more_helps - 1:.0%} larger"
        advice = f"From half of the data its error is {larger}, so more episodes would help."
    trial = f"On {found.set_aside} {what} set aside, a trial network {', and '.join(parts)}."
    return [trial, advice]
