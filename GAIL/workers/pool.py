"""Spreads a round over the workers, and copes with one that dies or lags."""

import dataclasses
import itertools
import math
import statistics
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.errors import GailError, RunError, WorkerLostError
from GAIL.measures.episodes import Played
from GAIL.policy.file import PolicyData
from GAIL.spaces.agents import Share
from GAIL.terminal import logger
from GAIL.workers.handles import Handle
from GAIL.workers.worker import Assignment, Play, Request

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
GIVE_UP_SECONDS = 300.0
"""How long to wait when only replacements are left, which Ray may have no place for."""


@dataclass
class Order:
    """A request for rows."""

    answer: Future[Any]
    steps: int
    round: int
    given: float = field(default_factory=time.monotonic)
    late: bool = False


@dataclass
class Seat:
    """A worker, or the one that has taken its place."""

    number: int
    assignment: Assignment
    handle: Handle
    order: Order | None = None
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
        self._seats: list[Seat] = []
        envs = whole.share.total
        for first, end in itertools.pairwise(envs * i // count for i in range(count + 1)):
            marks = {agent: mark for agent, mark in whole.bookmarks.items() if first <= agent < end}
            part = dataclasses.replace(
                whole, share=Share(first, end - first, envs), bookmarks=marks
            )
            self._seats.append(Seat(len(self._seats), part, start(part)))

    def collect(
        self, policy: PolicyData, steps: int, version: int, ahead: int = 0, behind: int = 0
    ) -> Play:
        """Return exactly `steps` rows. The workers then start on `ahead` for the next round.

        The policy is `behind` by so many updates already.
        """
        self._round += 1
        self._request = policy, version, self._round - behind
        began = time.monotonic()
        plays = list[tuple[int, Play]]()
        while (wanted := steps - sum(len(play.rows) for _, play in plays)) > 0:
            if answered := next((seat for seat in self._seats if self._fits(seat, wanted)), None):
                plays += [(answered.number, play) for play in self._receive(answered)]
                continue
            self._deal(wanted)
            if not self._coming():  # The answers in hand are too large for what is left.
                for seat in self._seats:
                    if seat.order and seat.order.answer.done():
                        seat.order.round = -MAX_STALENESS
            pending = [s.order.answer for s in self._seats if s.order and not s.order.answer.done()]
            if not any(self._fits(seat, wanted) for seat in self._seats):
                wait(pending, 0.25, FIRST_COMPLETED)  # On Windows, Ctrl-C needs a timed wait.
            self._note_lateness(began)
        self._deal(ahead)
        ordered = [play for _, play in sorted(plays, key=lambda pair: pair[0])]
        return Play(
            GAILMem.join([play.rows for play in ordered]),
            [episode for play in ordered for episode in play.episodes],
            {agent: state for play in ordered for agent, state in play.carried.items()},
            time.monotonic() - began,
        )

    def evaluate(self, requests: list[Request]) -> list[list[Played]]:
        """Give each request to one worker, so that its episodes do not depend on their number."""
        answers: dict[int, list[Played]] = {}
        while missing := [i for i in range(len(requests)) if i not in answers]:
            ready = [seat for seat in self._seats if not (seat.order and seat.order.late)]
            calls = [
                (i, seat, seat.handle.call("evaluate", requests[i]))
                for i, seat in zip(missing, ready or self._seats, strict=False)
            ]
            self._await([answer for *_, answer in calls])
            for i, seat, answer in calls:
                if not answer.done():  # Another worker gets the request.
                    seat.order = seat.order or Order(answer, 0, self._round)
                    seat.order.late = True
                elif (played := self._checked(seat, answer.result())) is not None:
                    answers[i] = played
        return [answers[i] for i in range(len(requests))]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for seat in self._seats:
            seat.handle.stop()
        for seat in self._seats:
            seat.handle.close()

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
        return sum(seat.order.steps for seat in self._seats if seat.order and not seat.order.late)

    def _deal(self, wanted: int) -> None:
        """Order from the idle workers whatever is not on its way yet."""
        idle = [seat for seat in self._seats if not seat.order]
        if not idle or (missing := wanted - self._coming()) <= 0:
            return
        if self._patient:
            portions = [seat.assignment.share.portion(missing) for seat in idle]
        else:
            shares = np.cumsum(
                [0, *(seat.assignment.share.size * self._pace(seat) for seat in idle)]
            )
            portions = np.diff(np.rint(missing * shares / shares[-1])).astype(int).tolist()
        for seat, portion in zip(idle, portions, strict=True):
            if portion:
                self._order(seat, portion)

    def _order(self, seat: Seat, steps: int) -> None:
        policy, version, as_of = self._request
        seat.order = Order(seat.handle.call("collect", policy, steps, version), steps, as_of)

    def _pace(self, seat: Seat) -> float:
        """Return 1, or for a worker that is under half as fast as the best, its share of that."""
        best = min(s.seconds_per_step or math.inf for s in self._seats)
        pace = best / seat.seconds_per_step if seat.seconds_per_step else 1.0
        return max(pace, SLOWEST_PACE) if pace < 0.5 else 1.0

    def _fits(self, seat: Seat, wanted: int) -> bool:
        """Tell whether a worker has answered, with no more rows than the round still lacks."""
        if not (seat.order and seat.order.answer.done()):
            return False
        if isinstance(seat.order.answer.result(), GailError) or self._is_stale(seat.order):
            return True
        return seat.order.steps <= wanted - seat.order.late * self._coming()

    def _is_stale(self, order: Order) -> bool:
        return self._round - order.round > MAX_STALENESS

    def _receive(self, seat: Seat) -> list[Play]:
        assert seat.order
        order = seat.order
        play = self._checked(seat, order.answer.result())
        if play is None:
            return []
        seat.order = None
        if not order.steps:
            return []
        seat.deaths = 0
        seat.seconds_per_step = play.seconds / order.steps
        return [] if self._is_stale(order) else [play]

    def _note_lateness(self, began: float) -> None:
        replaced = [seat.order.given for seat in self._seats if seat.order and not seat.order.steps]
        if len(replaced) == len(self._seats) and time.monotonic() - max(replaced) > GIVE_UP_SECONDS:
            raise RunError("All workers were lost, and no new one starts. Add a node, and resume.")
        times = [seat.seconds_per_step for seat in self._seats if seat.seconds_per_step]
        if self._patient or not times:
            return
        least = START_SECONDS if self._round == 1 else LATE_SECONDS
        for seat in self._seats:
            if (order := seat.order) and not order.answer.done():
                usual = order.steps * statistics.median_low(times) / self._pace(seat)
                waited = time.monotonic() - max(order.given, began)
                order.late |= waited > max(least, LATE_FACTOR * usual)

    def _checked(self, seat: Seat, answer: Any) -> Any:
        """Return an answer, or None after replacing a worker that was lost."""
        if not isinstance(answer, WorkerLostError):
            if isinstance(answer, GailError):
                raise answer
            return answer
        seat.deaths += 1
        seat.handle.close()
        if seat.deaths < MAX_DEATHS_IN_A_ROW:
            log.warning(
                "Worker %d was lost. %s Starting another in its place.", seat.number, answer
            )
            self._replace(seat)
        elif self._patient or len(self._seats) == 1:
            raise RunError(
                f"Worker {seat.number} was lost {seat.deaths} times in a row. {answer} The env may "
                "crash or run out of memory. Try --workers 0 to see it fail, or fewer --envs."
            ) from answer
        else:
            log.warning("Worker %d was lost again. %s Going on without it.", seat.number, answer)
            self._seats.remove(seat)
        return None

    def _replace(self, seat: Seat) -> None:
        # New seeds, or it would replay the run's first episodes, and perhaps the crash.
        seed = (*seat.assignment.seed, seat.number + 1)
        seat.assignment = dataclasses.replace(seat.assignment, seed=seed, bookmarks={})
        seat.handle = self._start(seat.assignment)
        if not self._patient:  # It gets no work until it has answered, which may be never.
            self._order(seat, 0)
            assert seat.order
            seat.order.late = True
        elif seat.order:
            self._order(seat, seat.order.steps)
