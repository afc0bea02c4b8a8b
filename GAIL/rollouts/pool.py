"""Spreads a round over the workers, and copes with one that dies or lags."""

import dataclasses
import itertools
import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from GAIL.data.joining import joined
from GAIL.errors import GailError, RunError, WorkerLostError
from GAIL.evaluation.evaluator import EvaluationRequest
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.policy.file import PolicyData
from GAIL.rollouts.handles import Handle
from GAIL.rollouts.worker import Assignment, Rollout
from GAIL.spaces.agents import Share
from GAIL.terminal import logger

log = logger(__name__)

MAX_DEATHS_IN_A_ROW = 3
MAX_STALENESS = 2
"""Rows are dropped if their policy is more updates old than this."""
LATE_FACTOR = 3.0
LATE_SECONDS = 1.0
"""A worker is late once it has taken this many times the usual time, and at least this long."""
START_SECONDS = 30.0
"""The same for the first round, in which workers make their envs."""
SLOWEST_PACE = 0.05
"""Every worker gets some work, or it could never show that it has recovered."""
EVALUATION_ENVS = 8
GIVE_UP_SECONDS = 300.0
"""How long to wait when only replacements are left, which Ray may have no place for."""


@dataclass
class RolloutTask:
    """A request for rows."""

    answer: Future[Any]
    steps: int
    round: int
    given: float = field(default_factory=time.monotonic)
    late: bool = False


@dataclass
class WorkerSlot:
    """A worker, or the one that has taken its place."""

    number: int
    assignment: Assignment
    handle: Handle
    order: RolloutTask | None = None
    seconds_per_step: float | None = None
    deaths: int = 0


class WorkerPool:
    """Divides `whole` among `count` workers, which `start` starts.

    A `patient` pool waits for every worker, so that its rows do not depend on timing. Otherwise
    the others stand in for one that is late or lost, and a slow one gets less to do.
    """

    def __init__(
        self,
        whole: Assignment,
        count: int,
        start: Callable[[Assignment], Handle],
        patient: bool = True,
    ) -> None:
        self._start = start
        self._patient = patient
        self._round = 0
        self._slots: list[WorkerSlot] = []
        self._has_copies = whole.source.in_step
        for share in whole.share.split(count):
            agents = range(share.first, share.first + share.size)
            saved = {agent: mark for agent, mark in whole.env_states.items() if agent in agents}
            part = dataclasses.replace(whole, share=share, env_states=saved)
            self._slots.append(WorkerSlot(len(self._slots), part, start(part)))

    def collect(
        self, policy: PolicyData, steps: int, version: int, ahead: int = 0, behind: int = 0
    ) -> Rollout:
        """Return exactly `steps` rows. The workers then start on `ahead` for the next round.

        The policy is `behind` by so many updates already.
        """
        self._round += 1
        self._request = policy, version, self._round - behind
        began = time.monotonic()
        plays = list[tuple[int, Rollout]]()
        while (wanted := steps - sum(len(play.rows) for _, play in plays)) > 0:
            if answered := next((slot for slot in self._slots if self._fits(slot, wanted)), None):
                plays += [(answered.number, play) for play in self._receive(answered)]
                continue
            self._deal(wanted)
            if not self._coming():  # The answers in hand are too large for what is left.
                for slot in self._slots:
                    if slot.order and slot.order.answer.done():
                        slot.order.round = -MAX_STALENESS
            pending = [s.order.answer for s in self._slots if s.order and not s.order.answer.done()]
            if not any(self._fits(slot, wanted) for slot in self._slots):
                wait(pending, 0.25, FIRST_COMPLETED)  # On Windows, Ctrl-C needs a timed wait.
            self._note_lateness(began)
        self._deal(ahead)
        ordered = [play for _, play in sorted(plays, key=lambda pair: pair[0])]
        return Rollout(
            joined([play.rows for play in ordered]),
            [episode for play in ordered for episode in play.episodes],
            {agent: state for play in ordered for agent, state in play.carried.items()},
            time.monotonic() - began,
        )

    def evaluate(self, requests: list[EvaluationRequest]) -> list[list[EpisodeSummary]]:
        """Spread the requests over the workers. The episodes do not depend on their number."""
        parts = [self._parts(x, len(self._slots) // len(requests)) for x in requests]
        answers = iter(self._answers(list(itertools.chain(*parts))))
        return [[episode for _ in own for episode in next(answers)] for own in parts]

    def close(self) -> None:
        for slot in self._slots:
            slot.handle.stop()
        for slot in self._slots:
            slot.handle.close()

    def _parts(self, request: EvaluationRequest, workers: int) -> list[EvaluationRequest]:
        if not self._has_copies:
            return [request]
        copies = min(request.fewest, EVALUATION_ENVS)
        # Random play has one stream for all copies, and ONNX Runtime rounds a lone row differently.
        count = max(min(workers, copies // 2), 1) if request.policy else 1
        return [request._replace(share=x) for x in Share(0, copies, copies).split(count)]

    def _answers(self, requests: list[EvaluationRequest]) -> list[list[EpisodeSummary]]:
        answers: dict[int, list[EpisodeSummary]] = {}
        while missing := [i for i in range(len(requests)) if i not in answers]:
            ready = [slot for slot in self._slots if not (slot.order and slot.order.late)]
            calls = [
                (i, slot, slot.handle.call("evaluate", requests[i]))
                for i, slot in zip(missing, ready or self._slots, strict=False)
            ]
            self._await([answer for *_, answer in calls])
            for i, slot, answer in calls:
                if not answer.done():  # Another worker gets the request.
                    slot.order = slot.order or RolloutTask(answer, 0, self._round)
                    slot.order.late = True
                elif (played := self._checked(slot, answer.result())) is not None:
                    answers[i] = played
        return [answers[i] for i in range(len(requests))]

    def _await(self, answers: list[Future[Any]]) -> None:
        """Wait for all, or in a pool that is not patient, for a while after the first."""
        began = time.monotonic()
        deadline = math.inf
        while (pending := [x for x in answers if not x.done()]) and time.monotonic() < deadline:
            if len(pending) < len(answers) and not self._patient:
                allowed = max(START_SECONDS, LATE_FACTOR * (time.monotonic() - began))
                deadline = min(deadline, began + allowed)
            wait(pending, 0.25, FIRST_COMPLETED)

    def _coming(self) -> int:
        return sum(slot.order.steps for slot in self._slots if slot.order and not slot.order.late)

    def _deal(self, wanted: int) -> None:
        """Order from the idle workers whatever is not on its way yet."""
        idle = [slot for slot in self._slots if not slot.order]
        if not idle or (missing := wanted - self._coming()) <= 0:
            return
        if self._patient:
            portions = [slot.assignment.share.portion(missing) for slot in idle]
        else:
            shares = np.cumsum(
                [0, *(slot.assignment.share.size * self._pace(slot) for slot in idle)]
            )
            portions = np.diff(np.rint(missing * shares / shares[-1])).astype(int).tolist()
        for slot, portion in zip(idle, portions, strict=True):
            if portion:
                self._order(slot, portion)

    def _order(self, slot: WorkerSlot, steps: int) -> None:
        policy, version, as_of = self._request
        slot.order = RolloutTask(slot.handle.call("collect", policy, steps, version), steps, as_of)

    def _pace(self, slot: WorkerSlot) -> float:
        """Return 1, or for a worker that is under half as fast as the best, its share of that."""
        best = min(s.seconds_per_step or math.inf for s in self._slots)
        pace = best / slot.seconds_per_step if slot.seconds_per_step else 1.0
        return max(pace, SLOWEST_PACE) if pace < 0.5 else 1.0

    def _fits(self, slot: WorkerSlot, wanted: int) -> bool:
        """Tell whether a worker has answered, with no more rows than the round still lacks."""
        if not (slot.order and slot.order.answer.done()):
            return False
        if isinstance(slot.order.answer.result(), GailError) or self._is_stale(slot.order):
            return True
        return slot.order.steps <= wanted - slot.order.late * self._coming()

    def _is_stale(self, order: RolloutTask) -> bool:
        return self._round - order.round > MAX_STALENESS

    def _receive(self, slot: WorkerSlot) -> list[Rollout]:
        assert slot.order
        order = slot.order
        play = self._checked(slot, order.answer.result())
        if play is None:
            return []
        slot.order = None
        if not order.steps:
            return []
        slot.deaths = 0
        slot.seconds_per_step = play.seconds / order.steps
        return [] if self._is_stale(order) else [play]

    def _note_lateness(self, began: float) -> None:
        replaced = [slot.order.given for slot in self._slots if slot.order and not slot.order.steps]
        if len(replaced) == len(self._slots) and time.monotonic() - max(replaced) > GIVE_UP_SECONDS:
            raise RunError("All workers were lost, and no new one starts. Add a node, and resume.")
        times = [slot.seconds_per_step for slot in self._slots if slot.seconds_per_step]
        if self._patient or not times:
            return
        least = START_SECONDS if self._round == 1 else LATE_SECONDS
        for slot in self._slots:
            if (order := slot.order) and not order.answer.done():
                usual = order.steps * statistics.median_low(times) / self._pace(slot)
                waited = time.monotonic() - max(order.given, began)
                order.late |= waited > max(least, LATE_FACTOR * usual)

    def _checked(self, slot: WorkerSlot, answer: Any) -> Any:
        """Return an answer, or None after replacing a worker that was lost."""
        if not isinstance(answer, WorkerLostError):
            if isinstance(answer, GailError):
                raise answer
            return answer
        slot.deaths += 1
        slot.handle.close()
        if slot.deaths < MAX_DEATHS_IN_A_ROW:
            log.warning(
                "Worker %d was lost. %s Starting another in its place.", slot.number, answer
            )
            self._replace(slot)
        elif self._patient or len(self._slots) == 1:
            raise RunError(
                f"Worker {slot.number} was lost {slot.deaths} times in a row. {answer} The env may "
                "crash or run out of memory. Try --workers 0 to see it fail, or fewer --envs."
            ) from answer
        else:
            log.warning("Worker %d was lost again. %s Going on without it.", slot.number, answer)
            self._slots.remove(slot)
        return None

    def _replace(self, slot: WorkerSlot) -> None:
        # New seeds, or it would replay the run's first episodes, and perhaps the crash.
        seed = (*slot.assignment.seed, slot.number + 1)
        slot.assignment = dataclasses.replace(slot.assignment, seed=seed, env_states={})
        slot.handle = self._start(slot.assignment)
        if not self._patient:  # It gets no work until it has answered, which may be never.
            self._order(slot, 0)
            assert slot.order
            slot.order.late = True
        elif slot.order:
            self._order(slot, slot.order.steps)
