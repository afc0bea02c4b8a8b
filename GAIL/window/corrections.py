"""Keeps the steps that a person took over, and saves each stretch of them as it ends."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from GAIL.data.memory import GAILMem
from GAIL.data.pack import Pack
from GAIL.data.record import Record

OnCorrection = Callable[[GAILMem, Path], object]


class Corrections:
    def __init__(self, about: Record, out: Path | None, on_saved: OnCorrection | None) -> None:
        self.out = out
        self.finished: list[GAILMem] = []
        self._about = about
        self._on_saved = on_saved
        self._steps: list[GAILMem] = []

    @property
    def open_steps(self) -> int:
        return len(self._steps)

    def add(self, step: GAILMem) -> None:
        self._steps.append(step)

    def undo(self, steps: int) -> None:
        del self._steps[max(len(self._steps) - steps, 0) :]

    def finish(self) -> None:
        """It ends as its last step did: cut, unless the episode was over."""
        if not self._steps:
            return
        joined = GAILMem.join(self._steps)
        self._steps = []
        joined.dones[:-1] = False
        rows, endings, _ = joined.pack()
        rows["corrections"] = np.ones((len(joined), 1), bool)
        self.finished.append(correction := GAILMem.from_pack(Pack(rows, endings, self._about)))
        if self.out:
            path = correction.saveMemtoFile(self.out)
            if self._on_saved:
                self._on_saved(correction, path)
