"""Lets Ctrl-C and SIGTERM stop a run, but only where its state is whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from GAIL.errors import Interrupted


class Interrupts:
    """Holds signals back, except inside `allowed()`. Waiting for envs is the place for that."""

    def __init__(self) -> None:
        self._received = self._allowed = False
        self._previous: dict[int, Any] = {}

    def __enter__(self) -> Self:
        self._received = False
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                self._previous[number] = signal.signal(number, self._receive)
        return self

    def __exit__(self, kind: type | None, *error: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if self._received and kind is None:  # Or the calling script would go on.
            raise Interrupted

    @contextmanager
    def allowed(self) -> Iterator[None]:
        self._allowed = True
        try:
            self.check()
            yield
        finally:
            self._allowed = False

    def check(self) -> None:
        """Stop here, if a signal has come."""
        if self._received:
            raise Interrupted

    def _receive(self, *_: object) -> None:
        self._received = True
        if self._allowed:
            self._allowed = False
            raise Interrupted
