"""A running Godot game, or the editor's, and the connection to it."""

import json
import re
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Any

from GAIL.envs.builds import GameProcess
from GAIL.envs.godot.options import EDITOR_PORT, TICKS, GodotOptions
from GAIL.errors import InputError, RunError, describe
from GAIL.terminal import logger

log = logger(__name__)

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 5
_LONGEST_MESSAGE = 2**29
_SCRIPT_ERROR = b"SCRIPT ERROR"


class Game:
    """We listen, and the game connects. Each message is a byte count and then a JSON object."""

    def __init__(
        self, name: str, command: Sequence[object], options: GodotOptions, seed: int, watched: bool
    ) -> None:
        """With no `command`, the user starts the game from the editor."""
        self.name = name
        self._timeout = options.timeout
        self._process: GameProcess | None = None
        self._socket: socket.socket | None = None
        with ExitStack() as cleanup:
            with _listening(options.port or (0 if command else EDITOR_PORT)) as server:
                port = server.getsockname()[1]
                if command:
                    arguments = _arguments(options, port, seed, watched)
                    self._process = GameProcess([*command, *arguments])
                    cleanup.callback(self._process.close)
                else:
                    log.warning("Listening on port %d. Press Play in the Godot editor.", port)
                self._socket = cleanup.enter_context(self._awaited(server.accept)[0])
            self._socket.settimeout(_POLL_SECONDS)
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            cleanup.callback(self._say_goodbye)
            self._send({"type": "handshake", "major_version": "0", "minor_version": "7"})
            self.info = self.ask({"type": "env_info"})
            self._cleanup = cleanup.pop_all()

    def ask(self, message: dict[str, Any]) -> dict[str, Any]:
        self._send(message)
        size = int.from_bytes(self._read(4), "little")
        if size > _LONGEST_MESSAGE:
            raise self.unusable(ValueError("a message of over 512 MB"))
        text = self._read(size).decode("latin-1")  # The engine's text is not UTF-8.
        self._check_log()  # A script error does not stop the game, which then plays nonsense.
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError, RecursionError) as error:
            bare = re.search(r"[\[,:]\s*-?(nan|inf)\b", text)
            raise self.unusable(ValueError(f"the number {bare[1]}") if bare else error) from error

    def unusable(self, error: Exception) -> RunError:
        return RunError(
            f"{self.name} sent something unusable ({describe(error)}). Check that get_obs() is "
            "finite, and fits get_obs_space() for each agent."
        )

    def close(self) -> None:
        self._cleanup.close()

    def _send(self, message: dict[str, Any]) -> None:
        assert self._socket
        data = json.dumps(message, separators=(",", ":")).encode()
        rest = memoryview(len(data).to_bytes(4, "little") + data)
        while rest:
            rest = rest[self._awaited(self._socket.send, rest) :]

    def _read(self, size: int) -> bytearray:
        assert self._socket
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            if not (count := self._awaited(self._socket.recv_into, rest)):
                raise self._gone()
            rest = rest[count:]
        return data

    def _awaited(self, call: Callable[..., Any], *arguments: Any) -> Any:
        began = time.monotonic()
        announced = False
        while True:
            try:
                return call(*arguments)
            except TimeoutError:
                waited = time.monotonic() - began
            except OSError as error:
                raise self._gone() from error
            if self._process:
                self._check_process(self._process, waited)
            elif self._socket and waited > _PATIENCE_SECONDS and not announced:
                announced = True
                log.warning("Waiting for the Godot editor, which seems paused. Ctrl-C stops.")

    def _check_process(self, process: GameProcess, waited: float) -> None:
        self._check_log()
        if process.code is not None:
            raise self._gone()
        if waited > self._timeout:
            cause = (
                "It hangs" if self._socket else "Its scene may lack a Sync node in training mode"
            )
            raise RunError(
                f"{self.name} did not answer for {self._timeout:g} s. {cause}, or it needs more "
                f"time: --env-kwargs timeout=SECONDS.{process.last_lines()}"
            )

    def _check_log(self) -> None:
        if self._process and _SCRIPT_ERROR in (output := self._process.new_output()):
            lines = self._process.last_lines(output[output.index(_SCRIPT_ERROR) :])
            raise RunError(f"{self.name} has a script error. Mend that, and go on.{lines}")

    def _gone(self) -> RunError:
        if not self._process:
            return RunError(f"{self.name} stopped playing. Start it again to go on.")
        time.sleep(_POLL_SECONDS)  # Its socket closes before it has ended.
        code = "" if self._process.code is None else f", with code {self._process.code}"
        return RunError(f"{self.name} crashed or quit{code}.{self._process.last_lines()}")

    def _say_goodbye(self) -> None:
        data = b'{"type":"close"}'
        with suppress(OSError):
            assert self._socket
            self._socket.sendall(len(data).to_bytes(4, "little") + data)


def _listening(port: int) -> socket.socket:
    try:
        server = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise InputError(
            f"Port {port} is in use, perhaps by another run. Stop that, or choose another with "
            "--env-kwargs port=NUMBER."
        ) from error
    server.settimeout(_POLL_SECONDS)
    return server


def _arguments(options: GodotOptions, port: int, seed: int, watched: bool) -> list[object]:
    arguments: list[object] = [f"--port={port}", f"--env_seed={seed % 2**31}"]
    if options.action_repeat:
        arguments.append(f"--action_repeat={options.action_repeat}")
    # It then runs a tick a frame, and never waits for the clock. As one word, it does nothing.
    arguments += [] if watched else ["--fixed-fps", TICKS]
    if options.no_graphics or (options.no_graphics is None and not watched):
        arguments += ["--disable-render-loop", "--headless"]
    return arguments + options.args
