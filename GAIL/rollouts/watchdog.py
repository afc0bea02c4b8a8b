"""Notices an env that has stopped answering."""

import faulthandler
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from GAIL.errors import WorkerLostError

_TICK_SECONDS = 0.5


class Watchdog:
    """Interrupts the main thread after `seconds` without a `beat`. 0 waits for ever.

    Compiled code may ignore that. A process that is `expendable` then exits, as long again after.
    """

    def __init__(self, seconds: float, expendable: bool) -> None:
        self._seconds = seconds
        self._expendable = expendable
        self._silence = 0.0
        self._fired = False

    def beat(self) -> None:
        self._silence = 0.0

    @contextmanager
    def watching(self) -> Iterator[None]:
        if not self._seconds or threading.current_thread() is not threading.main_thread():
            yield
            return
        if not callable(handler := signal.getsignal(signal.SIGTERM)):
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        self.beat()
        done = threading.Event()
        thread = threading.Thread(target=self._watch, args=[done], daemon=True)
        thread.start()
        try:
            yield
        except BaseException as error:
            if self._fired:
                raise WorkerLostError(
                    f"The env did not answer for {self._seconds:g} s. Fix what hangs, or allow it "
                    "more time with --env-timeout."
                ) from error
            raise
        finally:
            done.set()
            thread.join()
            if not callable(handler):
                signal.signal(signal.SIGTERM, handler or signal.SIG_DFL)
            if self._expendable:
                faulthandler.cancel_dump_traceback_later()

    def _watch(self, done: threading.Event) -> None:
        # Counting ticks, not the clock, forgives a process that was suspended.
        while self._silence <= self._seconds:
            if self._expendable:
                faulthandler.dump_traceback_later(self._seconds + 5, file=2, exit=True)
            if done.wait(_TICK_SECONDS):
                return
            self._silence += _TICK_SECONDS
        self._fired = True
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        else:
            signal.raise_signal(signal.SIGTERM)
