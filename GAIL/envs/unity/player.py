"""A running Unity player, or the Editor, and the connection to it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from GAIL import mlagents_compat as mlagents
from GAIL.envs.builds import GameProcess
from GAIL.envs.unity.options import EDITOR_PORT, UnityOptions
from GAIL.errors import GailError, InputError, RunError, describe
from GAIL.terminal import logger

log = logger(__name__)

_PATIENCE_SECONDS = 5
_FPS = 60


class Player:
    """`unity` is the real UnityEnvironment. Use it inside `talking()`."""

    def __init__(self, build: Path | None, options: UnityOptions, seed: int, watched: bool) -> None:
        self._name = str(build or "The Unity Editor")
        self._timeout = options.timeout
        self._connected = False
        self._announced = False
        self._process: GameProcess | None = None
        with ExitStack() as cleanup:
            cleanup.callback(lambda: self._process.close() if self._process else None)
            link = self._listen(options.port or (0 if build else EDITOR_PORT))
            cleanup.callback(link.close)
            if build:
                self._process = self._launch(build, options, link.port)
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

    def _launch(self, build: Path, options: UnityOptions, port: int) -> GameProcess:
        command = [build, "--mlagents-port", port, "-logFile", "-", *options.args]
        return GameProcess(command + ["-nographics", "-batchmode"] * options.no_graphics)

    def _waiting(self, seconds: float) -> None:
        if not self._process:
            if self._connected and seconds > _PATIENCE_SECONDS and not self._announced:
                self._announced = True
                log.warning("Waiting for the Unity Editor, which seems paused. Ctrl-C stops.")
        elif self._process.code is not None:
            hint = (
                "" if self._connected else " Without a display, add --env-kwargs no_graphics=true."
            )
            raise RunError(
                f"{self._name} crashed or quit, with code {self._process.code}.{hint}"
                f"{self._process.last_lines()}"
            )
        elif seconds > self._timeout:
            cause = "It hangs" if self._connected else "No agent's Behavior Type may be Default"
            raise RunError(
                f"{self._name} did not answer for {self._timeout:g} s. {cause}, or it needs more "
                f"time: --env-kwargs timeout=SECONDS.{self._process.last_lines()}"
            )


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
