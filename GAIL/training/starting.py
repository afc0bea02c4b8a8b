"""Makes the policy that a new run starts from: designed from its demonstrations, and cloned."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from GAIL import recipe
from GAIL.agents.algorithms import bc
from GAIL.agents.objects import find_objects
from GAIL.agents.scaling import widened, with_constants
from GAIL.agents.schedule import Clock, Schedule
from GAIL.agents.setup import new_policy, rbfs_for, set_up
from GAIL.agents.validation import Validation, steady_steps, validate
from GAIL.config import Config
from GAIL.data.demonstrations import Demonstrations
from GAIL.data.episodes import corrected_rows
from GAIL.evaluation.evaluator import Evaluated, Evaluator
from GAIL.policy.file import PolicyData
from GAIL.policy.heads import HEADS
from GAIL.policy.timing import Timing
from GAIL.spaces.encoding import Encoding
from GAIL.training.habits import hands_of, timing_of, with_fitted_hands
from GAIL.training.preparation import Job, cloning_config

CLONING_SHARE = 0.7
"""Of a time budget. Where time is short, the clone makes the better use of it."""

ShowStage = Callable[[str], None]
"""Shows a line of progress. It is also where the run may be interrupted."""


class InitialPolicy(NamedTuple):
    policy: PolicyData
    steps: int
    """The demonstration rows to draw in cloning it."""


class Start(NamedTuple):
    config: Config
    policy: PolicyData
    judged: Evaluated | None
    findings: dict[str, Any]
    """What validation found in the demonstrations."""


def starting_point(job: Job, evaluator: Evaluator, clock: Clock, show: ShowStage) -> Start:
    """Take the clone that plays best. Where play cannot rank them, the last is the surest."""
    config = job.config
    options, findings = initial_policies(job, show)
    if not config.needs.env:
        policy, steps = options[-1]
        return Start(config.replace(steps=steps, **policy.head.settings()), policy, None, findings)
    options = options if evaluator.can_rank else options[-1:]
    played: list[Evaluated] = []
    for i, option in enumerate(options, 1):
        policy = _cloned(option, job, clock.until(CLONING_SHARE * i / len(options)), show)
        if job.start or option.steps:
            show("playing the clone")
            if first := evaluator.play(evaluator.first_way(policy), 0):
                played.append(evaluator.better_way(first, 0))
        if played and _will_do(evaluator, played[0]):
            break
    judged = max(played, key=partial(_promise, evaluator), default=None)
    policy = judged.policy if judged else policy
    if policy.timing.hands and not (job.start and job.start.timing.hands):
        policy = with_fitted_hands(policy, job, evaluator)
        judged = judged and evaluator.play(policy, 0)
    if job.demos and (config.env_share or config.extra_reward):
        policy = with_constants(policy, evaluator.random)
    exploring = np.full_like(policy.weights["log_std"], recipe.LOG_STD[0])
    policy = dataclasses.replace(policy, weights=policy.weights | {"log_std": exploring})
    per_step = config.updates_per_step or min(max(30_000 / config.tuned.steps, 1), 2)
    config = config.replace(updates_per_step=per_step, **policy.head.settings())
    period = policy.timing.period
    config = config.replace(
        period=period, round_steps=config.round_steps * (period if job.round_is_open else 1)
    )
    return Start(config, policy, judged, findings)


def _will_do(evaluator: Evaluator, plain: Evaluated) -> bool:
    """A flow is dear. Where events are frequent, a plain clone that gets some learns the rest."""
    if not (judge := evaluator.likeness):
        return False
    needed = recipe.FOOTHOLD if judge[0].events_are_frequent else recipe.AS_GOOD + judge.doubt
    return judge.of(plain.episodes).mean >= needed


def _promise(evaluator: Evaluator, clone: Evaluated) -> float:
    """A flow that may have learned is kept. Otherwise it must lead, as outcomes teach it less."""
    merit = clone.merit
    if clone.policy.head.has_density:
        return merit.mean
    # By return, `enough` is 0 where the demonstrations have no rewards.
    if merit.mean + min(merit.error, abs(merit.mean)) >= evaluator.enough > 0:
        return np.inf
    judge = evaluator.likeness
    if judge and not (evaluator.by_return or judge[0].sees_outcomes):  # Then the plain one must.
        return merit.mean + 2 * judge.doubt
    return merit.mean - 2 * evaluator.least_gain(merit.mean)


def initial_policies(job: Job, show: ShowStage) -> tuple[list[InitialPolicy], dict[str, Any]]:
    """Return the policies that the run might start from, and what was found in the data."""
    config, demos = job.config, job.demos
    wanted = config.clone_steps if config.needs.env else config.steps
    can_clone = demos and demos.has_actions and (config.tuned.bc_weight or not config.needs.env)
    if job.start:
        policy = continued(job.start, job)
        if config.humanlike and not policy.timing.hands:
            policy = policy.with_hands(hands_of(job, policy, policy.timing.period))
        corrected = demos and corrected_rows(demos.episodes).any()
        changed = corrected or policy.timing.hands != job.start.timing.hands
        needed = can_clone and demos and (changed or not config.needs.env)
        usual = _most_steps(job, policy) if needed else 0
        return [InitialPolicy(policy, usual if wanted is None else wanted)], {}
    if not (demos and can_clone and wanted != 0):
        policy = _untrained(job, job.encoding)
        timing = timing_of(job, policy, 0) if config.humanlike else Timing(config.period or 1)
        return [InitialPolicy(dataclasses.replace(policy, timing=timing), 0)], {}

    show("validating a clone")
    plain, found = _validated(job, demos)
    plain = dataclasses.replace(plain, timing=timing_of(job, plain, found.inertia))
    # Inertia leaves less of each row to learn from.
    steps = min(round(2 * found.steps / (1 - found.inertia)), 2 * _most_steps(job, plain))
    first = InitialPolicy(plain, wanted or steps)
    if config.needs.env and not wanted:  # It goes on from what validation has learned.
        warm = dataclasses.replace(plain, weights=found.weights)
        first = InitialPolicy(warm, max(steps - found.steps, 1))
    options = [] if config.head == "flow" else [first]
    # A player whose last action says much that the observation does not may be following plans.
    plans = job.spaces.action.continuous and found.inertia >= recipe.FLOW_INERTIA
    plans = plans and config.period <= 1
    if config.head == "flow" or (config.head == "auto" and plans):
        chunk = config.chunk or steady_steps(demos, len(job.spaces.action.branches))
        noise = 1.0 if config.plan_noise is None else config.plan_noise
        flow = _untrained(job, plain.encoding, "flow", chunk=chunk, noise=noise)
        flow = dataclasses.replace(flow, sampled=plain.sampled)
        flow = flow.with_hands(hands_of(job, flow, 1) if config.humanlike else None)
        options.append(InitialPolicy(flow, wanted or _most_steps(job, flow)))
    return options, _findings(found, plain.encoding)


def continued(policy: PolicyData, job: Job) -> PolicyData:
    """Return a stored policy as it trains on: in the env's bounds, and under today's recipe."""
    scaling = widened(policy, job.demos) if job.demos else policy.scaling
    timing = policy.timing._replace(period=job.config.period or policy.timing.period)
    return dataclasses.replace(
        policy, spaces=job.spaces, scaling=scaling, patience=0, timing=timing
    )


def _cloned(initial: InitialPolicy, job: Job, clock: Clock, show: ShowStage) -> PolicyData:
    if not initial.steps:
        return initial.policy
    config = cloning_config(job.config, job.spaces, initial.steps)
    cloning = bc(set_up(config, initial.policy, job.demos))
    for steps, metrics in cloning.rounds(Schedule(config, clock)):
        show(f"cloning first: {steps.stop / initial.steps:.0%}  loss {metrics['bc_loss']:.2f}")
    return cloning.average()


def _validated(job: Job, demos: Demonstrations) -> tuple[PolicyData, Validation]:
    """Return the plain network that predicts best the rows that are set aside."""
    encodings = [job.encoding]
    numeric = job.spaces.observation.feature_plan()[0]
    structured = job.encoding.program or job.encoding.sensors(job.spaces)
    if (
        len(numeric)
        and not structured
        and (objects := find_objects(demos.column("states")[:, numeric]))
    ):
        encodings.append(encodings[0]._replace(objects=objects))
    tried = []
    for encoding in encodings:
        policy = _untrained(job, encoding)
        most = _most_steps(job, policy)
        # A short run wants a short start, unless it is short only to spare the env.
        most = min(
            most,
            job.config.clone_steps or (most if job.config.needs.replay else job.config.tuned.steps),
        )
        tried.append(
            (policy, validate(cloning_config(job.config, job.spaces, most), policy, demos))
        )
    policy, found = min(tried, key=lambda pair: pair[1].loss)
    unpredictable = found.clone.choices is not None and found.clone.choices < recipe.PREDICTABLE
    head = dataclasses.replace(policy.head, inertia=found.inertia)
    return dataclasses.replace(policy, head=head, sampled=unpredictable), found


def _untrained(job: Job, encoding: Encoding, name: str | None = None, **fields: Any) -> PolicyData:
    config = job.config
    kind = HEADS[name or (config.head if config.head not in ("auto", "flow") else "gaussian")]
    head = kind(**rbfs_for(job.spaces, encoding, job.demos), **fields)
    policy = new_policy(config, job.spaces, job.demos, encoding, head)
    if job.demos and not config.needs.env:  # No play will ever show what the other choices do.
        spec = job.spaces.action
        firsts = [at.start for at in spec.branch_columns()]
        made = spec.indices(job.demos.episodes.actions) + firsts
        biases = policy.weights[f"b{len(config.hidden)}"]
        biases[np.setdiff1d(range(spec.choices), made).astype(int)] = recipe.UNSEEN_LOGIT
    return policy


def _most_steps(job: Job, policy: PolicyData) -> int:
    config: Config = cloning_config(job.config, job.spaces, 1)
    updates = policy.head.cloning_updates(len(job.demos.kept) if job.demos else 0)
    if policy.encoder.convolves:
        updates /= recipe.CONVOLUTION_COST
    return round(updates * config.tuned.batch_size / config.epochs)


def _findings(found: Validation, encoding: Encoding) -> dict[str, Any]:
    clone, baseline = found.clone, found.baseline
    phrases = ["makes {:.0%} of the choices", "explains {:.0%} of the continuous actions' variance"]
    fits = [
        (phrase, ours, theirs)
        for phrase, ours, theirs in zip(phrases, clone, baseline, strict=True)
        if ours is not None and theirs is not None
    ]
    notes = [
        f"On rows set aside, a clone {phrase.format(max(ours, 0))}. Repeating the last action, or "
        f"the usual one, gets {max(theirs, 0):.0%}."
        for phrase, ours, theirs in fits
    ]
    if encoding.objects:
        first, count, values = encoding.objects
        notes.append(
            f"The observation's numbers {first} to {first + count * values - 1} are read as "
            f"{count} objects in any order, as that predicts the actions better."
        )
    return {
        "notes": notes,
        "inertia": found.inertia,
        "clone": clone._asdict(),
        "baseline": baseline._asdict(),
        "beaten_by_baseline": any(ours < theirs for _, ours, theirs in fits),
    }
