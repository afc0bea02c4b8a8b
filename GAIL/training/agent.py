"""The Agent: it learns, predicts and saves."""

import dataclasses
import importlib
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from threadpoolctl import threadpool_limits

from GAIL.agents.schedule import Clock, Schedule
from GAIL.config import Config
from GAIL.data.memory import GAILMem
from GAIL.envs import trust
from GAIL.envs.finding import EnvLike
from GAIL.errors import DivergedError
from GAIL.evaluation.evaluator import EvaluationRequest, Evaluator
from GAIL.evaluation.feel import plays_of, side_by_side
from GAIL.evaluation.judge import Judges
from GAIL.evaluation.summaries import EpisodeSummary
from GAIL.files import PathLike
from GAIL.interrupts import Interrupts
from GAIL.policy.acting import Policy
from GAIL.policy.file import PolicyData, write_policy
from GAIL.rollouts.rounds import Rounds
from GAIL.runs.checkpoints import Checkpoint, read_latest_checkpoint, write_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.state import saved
from GAIL.training.habits import skill_levels
from GAIL.training.history import History, Monitor
from GAIL.training.preparation import Job, new_job, resumed_job
from GAIL.training.request import Demos, Request
from GAIL.training.resuming import resumed_request

if TYPE_CHECKING:  # It loads TensorFlow, which waits until the input has been checked.
    from GAIL.training.learning import Learning

TRAINING_SHARE = 0.85
EVALUATION_SHARE = 0.025
"""Of a time budget: for training, and for each evaluation's episodes. The verdict gets the rest."""

Callback = Callable[[dict[str, float]], object]


class Agent:
    """Learns a policy from demonstrations. It needs no folder.

    Args:
        env: a Gymnasium id, a function that makes an env, or an env.
        demos: a GAILMem, or the paths of demonstrations.
        settings: any of `Config`'s.
    """

    _policy: Policy | None
    _judges: Judges | None
    _of_clone: dict[str, float]
    """The figures of its evaluation, until a round has some."""

    def __init__(self, env: EnvLike | None = None, demos: Demos | None = None, **settings: Any):
        self._prepare(new_job, Request.of(None, env, demos, settings))

    @classmethod
    def new(cls, request: Request) -> Self:
        agent = cls.__new__(cls)
        agent._prepare(new_job, request)
        return agent

    @classmethod
    def resumed(cls, request: Request, run: RunFolder) -> Self:
        checkpoint = read_latest_checkpoint(run.checkpoints)
        request = resumed_request(request, run, checkpoint is not None)
        agent = cls.__new__(cls)
        agent._prepare(resumed_job if checkpoint else new_job, request, checkpoint)
        agent._judges = run.read_judges() if checkpoint else None
        agent.history.restore(checkpoint, run.read_summary())
        agent._folders.add(run.path.resolve())
        return agent

    @classmethod
    def load(cls, folder: PathLike, env: EnvLike | None = None, **settings: Any) -> Self:
        """Open what `save` or `train` wrote, by default in its own env, to play or to learn on."""
        request = Request.of(None, env, None, settings | {"out": folder})
        return cls.resumed(request, RunFolder(Path(folder)))

    def learn(self, steps: int | None = None, callback: Callback | None = None) -> Self:
        """Train for `steps` more, or else until the policy no longer improves, and judge it.

        `callback` gets each round's metrics, and stops the training if it returns False.
        """
        steps = self._steps_a_call if steps is None else Config(steps=steps).steps
        self.learn_until(steps and self.history.steps + steps, Monitor(callback))
        return self

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool | None = None,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """Return the actions and the state, as Stable-Baselines3's models do."""
        return self.policy.predict(observation, state, episode_start, deterministic, action_masks)

    @property
    def policy(self) -> Policy:
        """The best policy so far. Before any learning, that is the clone."""
        if self._policy is None:
            with nullcontext() if self._learning else self._working(Monitor()):
                self._policy = Policy(self._result())
        return self._policy

    @property
    def config(self) -> Config:
        return self.job.config

    @property
    def summary(self) -> dict[str, Any]:
        """What a run's summary.json holds. After `learn`, that includes the verdict."""
        steps = self._learning.selection.policy_steps if self._learning else None
        return self.history.summary(self.policy.data, steps)

    def save(self, folder: PathLike) -> None:
        """Write a run folder. It must be new, or one that this agent saved to or came from."""
        run = RunFolder(Path(folder))
        with run.locked():
            self.claim(run)
            self.write(run)

    def close(self) -> None:
        """Close the envs. That also happens by itself, once the agent is no longer used."""
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def learn_until(self, end: int | None, monitor: Monitor, began: float | None = None) -> None:
        """Train up to this step, and tell the monitor. A time budget counts from `began`."""
        self._aim_at(end)
        self._policy = None
        with self._working(monitor, began) as learning:
            if self.history.reopen() and self.config.open_ended:
                learning.selection.go_on(self.history.steps)
            monitor.save(True)
            try:
                self._train(learning, monitor)
            except BaseException as error:  # Envs fail, and signals come, only between updates.
                if not isinstance(error, DivergedError):
                    monitor.save(True)
                raise
            monitor.save(True)

    def claim(self, run: RunFolder) -> None:
        """Write the settings and the demonstrations into a folder that is free, or this agent's."""
        if run.path.resolve() not in self._folders:
            run.check_unused()
        self._folders.add(run.path.resolve())
        config = self.config
        if self.job.source:
            trust.remember(config.env, config.env_kwargs, config, config.ray_address)
        run.write_config(config.replace(out=None))
        if self.job.episodes and not any(run.demos.glob("*.npz")):
            GAILMem.of(self.job.episodes).saveMemtoFile(run.demos)

    def write(self, run: RunFolder) -> None:
        """Write the checkpoint, and then the files that follow from it."""
        policy = self.policy.data
        run.write_config(self.config.replace(out=None))
        if self._judges:
            run.write_judges(self._judges)
        write_checkpoint(run.checkpoints, self._checkpoint())
        write_policy(run.policy, policy)
        run.write_summary(self.summary)

    def _train(self, learning: "Learning", monitor: Monitor) -> None:
        """Learn, choose the policy, and judge it."""
        from GAIL.training.loop import Loop

        history = self.history
        schedule = Schedule(self.config, self._clock.until(TRAINING_SHARE))
        parts = learning, self._rounds, schedule, history, monitor, self._interrupts
        of_clone, self._of_clone = self._of_clone, {}
        stopped_by = Loop(self.config, *parts, self._forget_policy).run(of_clone)
        learning.selection.finish(learning.algorithm.average(), history.steps)
        if levels := skill_levels(learning.result(), learning.evaluator, history.steps):
            learning.selection.note_skills(levels)
        job = self.job
        verdict, played = learning.evaluator.verdict(learning.result(), history.steps, job.players)
        if job.episodes and job.episodes.actions.size and played:
            plays = [episode.play for episode in played if episode.play]
            verdict["feel"] = side_by_side(
                plays_of(job.episodes), plays, learning.evaluator.named, job.fps
            )
        history.close(stopped_by, verdict)
        self._policy = None

    def _forget_policy(self) -> None:
        self._policy = None

    def _prepare(
        self,
        make: Callable[[Request, ExitStack], Job],
        request: Request,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        with ExitStack() as cleanup:
            self.job = make(request, cleanup)
            self._cleanup = cleanup.pop_all()
        weakref.finalize(self, self._cleanup.close)
        self.history = History(self.job)
        self._steps_a_call = self.config.steps if "steps" in request.given else None
        self._pending = checkpoint
        self._judges = None
        self._of_clone = {}
        self._folders: set[Path] = set()
        self._interrupts = Interrupts()
        self._rounds: Rounds | None = None
        self._learning: Learning | None = None
        self._policy = None

    def _aim_at(self, end: int | None) -> None:
        """The budget shapes the learner, so for another one it is made again, as on a resume."""
        if end is None and not self.config.needs.env and self.history.steps:
            end = 2 * self.history.steps
        if end == self.config.steps or (end is None and not self.config.needs.env):
            return
        if self._learning:
            self._pending = self._checkpoint()
            self._learning = None
        self.job = dataclasses.replace(self.job, config=self.config.replace(steps=end))

    @contextmanager
    def _working(self, monitor: Monitor, began: float | None = None) -> Iterator["Learning"]:
        """Start whatever has not started yet: the workers, TensorFlow and the networks."""
        job = self.job
        self._clock = Clock.start(job.config.minutes)._replace(began=began or time.monotonic())
        # NumPy's products are small here, and its idle threads spin on the workers' cores.
        with self._interrupts, threadpool_limits(1, "blas"), self.history.timing():
            if job.source and job.placement and not self._rounds:
                state = self._pending.state if self._pending and self._pending.architecture else {}
                where = job.source, job.placement
                self._rounds = Rounds(
                    job.config, *where, self._interrupts, self.history.steps, state
                )
                self._cleanup.callback(self._rounds.close)
            evaluator = self._learning.evaluator if self._learning else self._new_evaluator()
            from GAIL.agents.device import on_device

            with on_device(job.config.device, job.encoding.convolves(job.spaces)) as sentence:
                monitor.say(sentence)
                self._learning = self._learning or self._started(evaluator, monitor)
                yield self._learning

    def _new_evaluator(self) -> Evaluator:
        """While workers make their envs and play at random, this process loads TensorFlow."""
        job = self.job
        play = partial(_play, self._rounds, weakref.proxy(self)) if self._rounds else None
        with ThreadPoolExecutor(1) as background:
            if job.placement and job.placement.workers:
                background.submit(importlib.import_module, "GAIL.agents.backend")
            evaluator = Evaluator(
                job.config, job.spaces, job.demos, play, job.expert_return, self._judges
            )
        self._judges = evaluator.judges
        return evaluator

    def _started(self, evaluator: Evaluator, monitor: Monitor) -> "Learning":
        from GAIL.training.learning import Learning
        from GAIL.training.starting import starting_point

        def show(stage: str) -> None:
            self._interrupts.check()
            monitor.show_stage(stage)

        job = self.job
        if checkpoint := self._pending:
            self._pending = None
            return Learning.restored(job, checkpoint, evaluator)
        config, policy, judged, findings = starting_point(job, evaluator, self._clock, show)
        self.job = dataclasses.replace(job, config=config)
        for note in self.history.add_findings(findings):
            monitor.say(note)
        learning = Learning(self.job, policy, evaluator)
        if judged:
            self._of_clone = learning.selection.note(judged, 0)
        if taken := learning.borrow(config):
            monitor.say(f"Also took over its {' and its '.join(taken)}.")
        return learning

    def _result(self) -> PolicyData:
        assert self._learning
        policy = self._learning.result()
        was_tried = self._learning.selection.policy_steps is not None
        return dataclasses.replace(policy, needs_masks=self.history.needs_masks(policy, was_tried))

    def _checkpoint(self) -> Checkpoint:
        assert self._learning
        state = saved({**self._learning.parts, **(self._rounds.parts if self._rounds else {})})
        architecture = self._learning.algorithm.policy().architecture()
        return Checkpoint(self.history.steps, self.history.seconds, state, architecture)


def _play(
    rounds: Rounds, agent: Agent, requests: list[EvaluationRequest]
) -> list[list[EpisodeSummary]]:
    """Give an evaluation its share of the agent's time budget."""
    clock = agent._clock
    seconds = EVALUATION_SHARE * clock.seconds
    # Random play is the zero of every later measure.
    if clock.until(TRAINING_SHARE).left <= 0 or requests[0].policy is None:
        seconds = max(seconds, clock.left / 8)
    return rounds.evaluate([request._replace(seconds=seconds) for request in requests])
