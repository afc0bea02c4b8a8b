"""A running Unity player, or the Editor, and the connection to it."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from GAIL import mlagents_compat as mlagents
from GAIL.envs.unity.options import EDITOR_PORT, UnityOptions
from GAIL.errors import GailError, InputError, RunError, describe
from GAIL.processes import OWN_GROUP
from GAIL.terminal import logger

log = logger(__name__)

_PATIENCE_SECONDS = 5
_QUIT_SECONDS = 2
_FPS = 60


def find_build(path: Path) -> Path:
    """Return a build's executable, given it, its .app, its name without a suffix, or its folder."""
    for candidate in (path, *(Path(f"{path}{end}") for end in (".x86_64", ".exe", ".app"))):
        if candidate.is_file():
            return candidate
        patterns = ("Contents/MacOS/*", "*.x86_64", "*.exe", "*.app/Contents/MacOS/*")
        inside = [f for p in patterns for f in candidate.glob(p) if "CrashHandler" not in f.name]
        if len(inside) == 1:
            return inside[0]
    raise InputError(
        f"There is no Unity build at {path}. Give the executable that File > Build made, as "
        "unity:PATH, or use unity:editor."
    )


class Player:
    """`unity` is the real UnityEnvironment. Use it inside `talking()`."""

    def __init__(self, build: Path | None, options: UnityOptions, seed: int, watched: bool) -> None:
        self._name = str(build or "The Unity Editor")
        self._timeout = options.timeout
        self._connected = False
        self._announced = False
        self._process: subprocess.Popen[bytes] | None = None
        with ExitStack() as cleanup:
            self._log = Path(cleanup.enter_context(tempfile.TemporaryDirectory()), "player.log")
            cleanup.callback(self._end_process)
            link = self._listen(options.port or (0 if build else EDITOR_PORT))
            cleanup.callback(link.close)
            if build:
                self._launch(build, options, link.port)
            else:
                log.warning("Listening on port %d. Press Play in the Unity Editor.", link.port)
            with self.talking():
                channels = _channels(options, watched)
                self.unity = mlagents.connect(link, seed % 2**31, channels, options.num_areas)
            self._connected = True
            self._cleanup = cleanup.pop_all()

    @contextmanager
    def talking(self) -> Iterator[None]:
        """Turn what goes wrong in an exchange into a message."""
        self._announced = False
        try:
            yield
        except GailError:
            raise
        except mlagents.module("exception").UnityCommunicatorStoppedException as error:
            raise RunError(f"{self._name} stopped playing. Start it again to go on.") from error
        except Exception as error:
            raise RunError(
                f"{self._name} sent something unusable ({describe(error)}). Check that each "
                "agent's observations are finite and keep their size."
            ) from error

    def close(self) -> None:
        self._cleanup.close()

    def _listen(self, port: int) -> mlagents.LoopbackCommunicator:
        try:
            return mlagents.LoopbackCommunicator(port, self._waiting)
        except OSError as error:
            raise InputError(
                f"Port {port} is in use, perhaps by another run or by mlagents-learn. Stop that, "
                "or choose another with --env-kwargs port=NUMBER."
            ) from error

    def _launch(self, build: Path, options: UnityOptions, port: int) -> None:
        command = [build, "--mlagents-port", port, "-logFile", "-", *options.args]
        command += ["-nographics", "-batchmode"] if options.no_graphics else []
        try:
            with self._log.open("wb") as output:
                self._process = subprocess.Popen(
                    list(map(str, command)),
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    **OWN_GROUP,
                )
        except OSError as error:
            raise InputError(
                f"Cannot start {build}: {error.strerror}. Check that it is built for this system, "
                "and that it is executable (chmod +x)."
            ) from error

    def _waiting(self, seconds: float) -> None:
        if not self._process:
            if self._connected and seconds > _PATIENCE_SECONDS and not self._announced:
                self._announced = True
                log.warning("Waiting for the Unity Editor, which seems paused. Ctrl-C stops.")
        elif self._process.poll() is not None:
            hint = (
                "" if self._connected else " Without a display, add --env-kwargs no_graphics=true."
            )
            raise RunError(
                f"{self._name} crashed or quit, with code {self._process.returncode}.{hint}"
                f"{self._last_lines()}"
            )
        elif seconds > self._timeout:
            cause = "It hangs" if self._connected else "No agent's Behavior Type may be Default"
            raise RunError(
                f"{self._name} did not answer for {self._timeout:g} s. {cause}, or it needs more "
                f"time: --env-kwargs timeout=SECONDS.{self._last_lines()}"
            )

    def _last_lines(self) -> str:
        with self._log.open("rb") as file:
            file.seek(max(self._log.stat().st_size - 2000, 0))
            lines = file.read().decode(errors="replace").strip().splitlines()[-5:]
        return (
            "".join(["\nThe end of its log:", *(f"\n  {line}" for line in lines)]) if lines else ""
        )

    def _end_process(self) -> None:
        if self._process:
            try:
                with suppress(subprocess.TimeoutExpired):
                    self._process.wait(_QUIT_SECONDS)
            finally:
                self._process.kill()
                self._process.wait()


def _channels(options: UnityOptions, watched: bool) -> list[Any]:
    engine = mlagents.module(
        "side_channel.engine_configuration_channel"
    ).EngineConfigurationChannel()
    configure = engine.set_configuration_parameters
    configure(width=options.width, height=options.height, quality_level=options.quality_level)
    time_scale = options.time_scale or (1 if watched else 20)
    if time_scale < 1:  # Unity raises that to 1, so each frame is made to cover less game time.
        configure(time_scale=1, target_frame_rate=_FPS, capture_frame_rate=round(_FPS / time_scale))
    else:
        # Unless watched, as Unity's trainer does: physics then keeps pace with frames.
        capture = None if watched else _FPS
        configure(time_scale=time_scale, target_frame_rate=-1, capture_frame_rate=capture)
    channel = mlagents.module("side_channel.environment_parameters_channel")
    parameters = channel.EnvironmentParametersChannel()
    for name, value in options.parameters.items():
        parameters.set_float_parameter(name, value)
    return [engine, parameters, _ignored_stats()]


def _ignored_stats() -> Any:
    """A scene's statistics need a channel, or each one is warned of, and the stock one hoards."""
    channel = mlagents.module("side_channel.stats_side_channel").StatsSideChannel()
    channel.on_message_received = lambda message: None
    return channel
