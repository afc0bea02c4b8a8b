"""A run's networks and its choice among their policies: made anew, or restored."""

import dataclasses
import pkgutil
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from GAIL.agents.bc import Cloning
from GAIL.agents.gail import Gail
from GAIL.agents.setup import new_policy, set_up
from GAIL.config import Config
from GAIL.errors import InputError
from GAIL.evaluation.evaluator import Evaluator
from GAIL.evaluation.selection import Selection
from GAIL.policy.file import PolicyData, parts_of, read_policy
from GAIL.policy.timing import Timing
from GAIL.runs.checkpoints import Checkpoint, read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.migration import completed, migrated_state, old_architecture, with_streams
from GAIL.state import MisfitError, Parts, fits, restore, saved
from GAIL.training.preparation import Job
from GAIL.training.starting import continued

_LENT = {
    "critic": ("ppo/critic/", "ppo/value_units", "sac/critics/", "sac/targets"),
    "discriminator": ("discriminator/",),
}
"""What serves a later run too."""


class Learning:
    def __init__(self, job: Job, policy: PolicyData, evaluator: Evaluator) -> None:
        setup = set_up(job.config, policy, job.demos, evaluator.outcomes, job.extra_reward)
        maker: Any = pkgutil.resolve_name(job.config.needs.maker)
        self.algorithm: Gail | Cloning = maker(setup)
        self.evaluator = evaluator
        self.selection = Selection(job.config, evaluator)
        self.parts: Parts = {**self.algorithm.parts, **self.selection.parts}

    @classmethod
    def restored(cls, job: Job, checkpoint: Checkpoint, evaluator: Evaluator) -> Self:
        config = job.config
        run = RunFolder(Path(config.out or ""))
        architecture = checkpoint.architecture or old_architecture(config, run.policy)
        blank = new_policy(config, job.spaces, job.demos, *parts_of(architecture))
        blank = dataclasses.replace(
            blank,
            sampled=architecture.get("sampled", False),
            timing=Timing.from_json(architecture.get("timing", {})),
        )
        learning = cls(job, blank, evaluator)
        fresh = saved(learning.parts)
        state = with_streams(migrated_state(checkpoint, config), fresh, config.hidden)
        if checkpoint.version < 3:
            state = completed(state, fresh, blank.weights)
        rates = {name: array for name, array in fresh.items() if name.startswith("outcomes/")}
        if not fits(rates, state):  # They were found anew, as judge.json was lost.
            state |= rates
        try:
            restore(learning.parts, state)
        except MisfitError:
            raise InputError(
                f"The checkpoint in {run.path} does not fit the run's config.toml or its env. "
                "Undo the change to them, or start a new run with --init-from."
            ) from None
        # What it handed over may be better than its latest, and another judge has to say.
        if checkpoint.version < 3:
            learning.selection.forget()
            with suppress(InputError):
                stored = continued(read_policy(run.policy), job)
                learning.selection.evaluate(stored, checkpoint.steps)
        return learning

    def borrow(self, config: Config) -> list[str]:
        """Take over what the run of `--init-from` lends, where it fits. Return its names."""
        other = RunFolder(Path(config.init_from or ""))
        ours = saved(self.parts)
        theirs = {}
        with suppress(InputError):  # Its policy is all that is needed.
            if checkpoint := config.init_from and read_latest_checkpoint(other.checkpoints):
                theirs = migrated_state(checkpoint, other.read_config())
                theirs = with_streams(theirs, ours, config.hidden)
        taken = []
        for name, starts in _LENT.items():
            lent = {key: array for key, array in ours.items() if key.startswith(starts)}
            if lent and fits(lent, theirs):
                owners = {k: x for k, x in self.parts.items() if min(lent).startswith(f"{k}/")}
                restore(owners, ours | {key: theirs[key] for key in lent})
                taken.append(name)
        return taken

    def result(self) -> PolicyData:
        """Return the policy to hand over."""
        return self.selection.result(self.algorithm.average())
