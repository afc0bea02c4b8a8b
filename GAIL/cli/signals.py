"""Makes Ctrl-C and SIGTERM end a command cleanly. It is loaded first, so it imports little."""

import signal
import threading
from types import TracebackType


class Signals:
    """Both raise KeyboardInterrupt, so that temporary files go. Until `release`, they wait."""

    def __init__(self) -> None:
        self._received = False
        self._held = True

    def __enter__(self) -> "Signals":
        in_charge = threading.current_thread() is threading.main_thread()
        numbers = (signal.SIGINT, signal.SIGTERM) if in_charge else ()
        self._previous = {number: signal.signal(number, self._receive) for number in numbers}
        return self

    def release(self) -> None:
        self._held = False
        if self._received:
            raise KeyboardInterrupt

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        # A library that is interrupted while it loads may report that as an error of its own.
        if self._received and isinstance(error, ImportError):
            raise KeyboardInterrupt from error

    def _receive(self, *_: object) -> None:
        self._received = True
        if not self._held:
            raise KeyboardInterrupt
