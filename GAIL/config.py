"""Every training setting. The command line's flags and the TOML keys come from these fields."""

import dataclasses
import json
import math
import os
import tomllib
import types
import typing
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import tomli_w

from GAIL.errors import InputError, did_you_mean

BY_ALGORITHM: dict[str, tuple[Any, Any]] = {
    "steps": (300_000, 30_000),
    "envs": (32, 4),
    "batch_size": (256, 128),
    "hidden": ((128, 64), (128, 128)),
    "learning_rate": (5e-4, 1e-3),
    "gamma": (0.99, 0.98),
}
"""The defaults for ppo and bc, and for dac."""


MAX_FRAMES = 64


def _within(default: Any, low: float | None, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Config:
    """Train a policy from demonstrations."""

    env: str | None = None
    """A Gymnasium id, module:Id, file.py:function, unity:PATH or unity:editor. By default, the one
    that the demonstrations name."""
    demos: tuple[str, ...] = ()
    """Demonstrations: files, or folders of them."""
    out: str | None = None
    """The run folder. By default, a new one under runs/."""
    steps: int = _within(None, 1)
    """Env steps to train for. For bc, which takes none, demonstration rows to draw."""
    seed: int = _within(0, 0, 2**63 - 1)
    """The same seed and settings give the same policy."""
    algo: Literal["ppo", "dac", "bc"] = "ppo"
    """ppo is fastest. dac needs far fewer env steps. bc only clones, and steps no env."""
    demo_episodes: int | None = _within(None, 1)
    """Keep only the first K demonstration episodes."""
    subsample: int = _within(1, 1)
    """Then keep only every M-th row of each."""
    action_offset: int | None = _within(None, 0, 1)
    """For .demo files: 1 if an action is in the next record, else 0. Detected by default."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""
    init_from: str | None = None
    """Start from this run's policy."""
    workers: int | None = _within(None, 0)
    """Processes that step envs; 0 stays in this one. By default, one a core where that pays."""
    ray_address: str | None = None
    """Run the workers on Ray: a cluster's HOST:PORT, or local to start a private one."""
    asynchronous: bool = False
    """Let workers collect the next round while the learner updates. Not exactly repeatable."""
    env_timeout: float = _within(120.0, 0)
    """Seconds after which a Gymnasium env that does not answer counts as hung; 0 for never."""
    save_rollouts: bool = False
    """Save the agent's own episodes as packs, in the run's rollouts/ folder."""

    memory: int = _within(0, 0, 4096)
    """Units of recurrent memory, for a task that hides part of its state. Try 64."""
    memory_window: int = _within(32, 2)
    """The consecutive steps that the memory is trained on."""
    frames: int = _within(1, 1, MAX_FRAMES)
    """Show the networks this many of the latest observations, so that they see motion."""
    image_size: int = _within(96, 4)
    """Images with a longer side than this are shrunk, by a whole factor."""
    image_shift: int = _within(2, 0)
    """Pixels by which training images are shifted at random, up to a twelfth of their side."""
    flat_sensors: bool = False
    """Take Unity's uncompressed images and BufferSensors as plain vectors."""

    gail_weight: float = _within(1.0, 0)
    """The weight of the discriminator's reward. At 0, with no demos, this is plain PPO."""
    env_weight: float = _within(0.0, 0)
    """The weight of the env's own reward."""
    reward: Literal["logit", "positive", "negative"] = "logit"
    """The reward's form: log D - log(1-D), -log(1-D), or log D."""
    states_only: bool = False
    """Hide actions from the discriminator. Implied by demonstrations that have none."""
    bc_weight: float = _within(1.0, 0)
    """The cloning loss's weight at the start. 0 switches it off."""
    bc_half_life: int = _within(100_000, 1)
    """Steps in which the cloning loss's weight halves, down to a floor."""

    eval_every: int | None = _within(None, 0)
    """Steps between evaluations; 0 for none. By default, a fifth of the run."""
    eval_episodes: int = _within(4, 1)
    """Episodes in each evaluation."""
    eval_max_steps: int = _within(10_000, 1)
    """The step at which an evaluation episode is cut short."""
    checkpoint_seconds: float = _within(15.0, 0)
    """Time between checkpoints."""

    envs: int = _within(None, 1)
    """Copies of a Gymnasium env. For copies of a Unity build, set workers."""
    round_steps: int = _within(0, 0)
    """Env steps between updates. 0 gives 64 for each copy or Unity agent."""
    epochs: int = _within(0, 0)
    """PPO's passes over a round's rows. 0 gives 10, or 4 with convolutions."""
    batch_size: int = _within(None, 2)
    """Agent rows in a minibatch."""
    hidden: tuple[int, ...] = _within(None, None)
    """Layer sizes of the actor and the critic."""
    learning_rate: float = _within(None, 0)
    """For PPO's actor or dac's critics, which the others follow. It falls over the run."""
    gamma: float = _within(None, 0, 0.9999)
    """The discount."""
    gae_lambda: float = _within(0.95, 0, 1)
    """The advantage estimate's lambda."""
    clip: float = _within(0.2, 0)
    """PPO's clip range."""
    entropy_weight: float = _within(0.0, 0)
    """A bonus for keeping the policy random."""
    disc_hidden: tuple[int, ...] = (64, 64)
    """Layer sizes of the discriminator."""
    disc_steps: int = _within(16, 1)
    """Discriminator updates a round, or for dac before each batch of up to 256 of its own."""
    disc_learning_rate: float = _within(1e-3, 0)
    """For the discriminator. It falls to 30% over the run."""
    gradient_penalty: float = _within(1.0, 0)
    """The weight of the penalty that keeps the discriminator smooth."""

    updates_per_step: float = _within(0.0, 0)
    """For dac: updates for each env step. 0 gives 2 in a run of up to 15,000, and 1 from 30,000."""
    buffer_size: int = _within(1_000_000, 1)
    """For dac: the most rows to keep."""
    n_step: int = _within(3, 1, 100)
    """For dac: real steps in each value target."""
    prioritised: bool = False
    """For dac: draw the rows with the largest errors more often."""
    ending_share: float = _within(0.0, 0, 1)
    """For dac: the share of each batch that is drawn from rows that end an episode."""
    recompute_share: float = _within(0.5, 0, 1)
    """For dac: the share of each batch whose stored memory the current network computes anew."""

    def __post_init__(self) -> None:
        given = [name for name in BY_ALGORITHM if getattr(self, name) is not None]
        object.__setattr__(self, "_given", given)
        for name, defaults in BY_ALGORITHM.items():
            if name not in given:
                object.__setattr__(self, name, defaults[self.algo == "dac"])
        for setting in dataclasses.fields(self):
            name = setting.name
            try:
                value = _convert(getattr(self, name), setting.type)
            except TypeError:
                raise InputError(
                    f"The setting {name} is {getattr(self, name)!r}. "
                    f"Give {_expected(setting.type)}."
                ) from None
            low, high = setting.metadata.get("range", (None, None))
            if low is not None and value is not None and not low <= value <= high:
                allowed = f"{low} or more" if high == math.inf else f"from {low} to {high}"
                raise InputError(f"The setting {name} is {value}. It must be {allowed}.")
            object.__setattr__(self, name, value)
        for name in ("hidden", "disc_hidden"):
            if min(sizes := getattr(self, name), default=0) < 1:
                raise InputError(f"The setting {name} is {sizes}. Give sizes such as 64 64.")

    @classmethod
    def of(cls, settings: dict[str, Any]) -> "Config":
        """Make a configuration from settings whose names may be mistyped."""
        known = [setting.name for setting in dataclasses.fields(Config)]
        for name in settings:
            if name not in known:
                raise InputError(
                    f"Unknown setting {name!r}.{did_you_mean(name, known)} "
                    "`gail train --help` lists them all."
                )
        return Config(**settings)

    def settings(self) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in dataclasses.fields(Config)}

    def chosen(self) -> dict[str, Any]:
        """Return the settings that were given, as far as that can be told."""
        defaults, given = Config(algo=self.algo).settings() | {"algo": "ppo"}, vars(self)["_given"]
        return {
            k: value for k, value in self.settings().items() if k in given or value != defaults[k]
        }

    def replace(self, **settings: Any) -> "Config":
        """Return a copy with some settings changed. Defaults follow a change of `algo`."""
        return Config.of(self.chosen() | settings)

    @property
    def buffer_slots(self) -> int:
        """The buffer's capacity. Last observations take slots too, and a round must fit."""
        return max(min(self.buffer_size, 2 * self.steps), 2 * self.round_steps)

    def to_toml(self) -> str:
        """Return the settings that are not None, which TOML cannot say."""
        settings = {k: v for k, v in self.settings().items() if v is not None}
        try:
            as_json = json.dumps(self.env_kwargs)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"env_kwargs cannot be saved ({error}). Pass a function that makes the env instead."
            ) from None
        return tomli_w.dumps(settings | {"env_kwargs": as_json} if "null" in as_json else settings)


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file as any editor saves it."""
    try:
        data = path.read_bytes()
        wide = data[:2] in (b"\xff\xfe", b"\xfe\xff")
        return tomllib.loads(data.decode("utf-16" if wide else "utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Write lines such as steps = 1000 and "
            "env = 'CartPole-v1', with Windows paths in single quotes."
        ) from error


def read_settings(path: Path) -> dict[str, Any]:
    """Read and check the settings in a TOML file. Keys may be spelled as flags are."""
    settings = {key.replace("-", "_"): value for key, value in read_toml(path).items()}
    try:
        Config.of(settings)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return settings


def _convert(value: Any, kind: Any) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is types.UnionType:
        return None if value is None else _convert(value, parts[0])
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, parts[0]) for item in items)
    if origin is dict and isinstance(value, str):  # JSON can say None, which TOML cannot.
        with suppress(ValueError):
            value = json.loads(value)
    if origin is Literal and value in parts:
        return value
    if kind is str and isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if kind in (int, float) and hasattr(value, "__float__") and not isinstance(value, bool):
        if math.isfinite(value) and (kind is float or value == int(value)):
            return kind(value)
    elif (kind is bool and isinstance(value, bool)) or (origin is dict and isinstance(value, dict)):
        return value
    raise TypeError


def _expected(kind: Any) -> str:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if origin is Literal:
        return f"one of {', '.join(parts)}"
    if origin in (tuple, types.UnionType):
        return ("a list, each item " if origin is tuple else "") + _expected(parts[0])
    words = {int: "a whole number", float: "a number", str: "text", bool: "true or false"}
    return words.get(kind, "a table of keys and values")
