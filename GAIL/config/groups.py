"""Every training setting, by the part that uses it. Flags and TOML keys come from these fields."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from GAIL import recipe
from GAIL.config.algorithms import ALGORITHMS
from GAIL.config.reading import Reading

if TYPE_CHECKING:
    AlgorithmName = str
else:
    AlgorithmName = Literal[*ALGORITHMS]
MAX_FRAMES = 64
MAX_CHUNK = 64


def _within(default: Any, low: float | None, high: float = math.inf) -> Any:
    return field(default=default, metadata={"range": (low, high)})


@dataclass(frozen=True, kw_only=True)
class Main:
    env: str | None = None
    """A Gymnasium id, module:Id, file.py:function, unity:PATH, godot:PATH, unity:editor or
    godot:editor. By default, the one that the demonstrations name."""
    demos: tuple[str, ...] = ()
    """Demonstrations: files, or folders of them."""
    out: str | None = None
    """The run folder. By default, a new one under runs/."""
    steps: int | None = _within(None, 1)
    """Env steps to train for. Without it, the run stops once the policy no longer improves.
    For bc, the demonstration rows to draw."""
    minutes: float | None = _within(None, 0.01)
    """Finish within this time, even if there is more to learn."""
    algo: AlgorithmName = "ppo"
    """ppo is fastest. dac needs far fewer env steps. bc only clones, and needs no env."""
    seed: int = _within(0, 0, 2**63 - 1)
    """The same seed and settings give the same policy."""
    env_kwargs: dict[str, Any] = field(default_factory=dict)
    """Arguments for the env, as JSON or as key=value pairs."""
    init_from: str | None = None
    """Start from this run's policy, and by default with its demonstrations."""
    surpass: bool = False
    """Use the env's reward to play better than the demonstrations."""
    humanlike: bool = False
    """Play with the player's holds, smoothness, reaction time and pauses, and at any skill."""
    styles: bool = False
    """Learn each path in --demos as a style, which is chosen at run time."""


@dataclass(frozen=True, kw_only=True)
class Data(Reading):
    demo_episodes: int | None = _within(None, 1)
    """Keep only the first K demonstration episodes."""
    subsample: int = _within(1, 1)
    """Then keep only every M-th row of each."""
    keep_pauses: bool = False
    """Also learn from the rows in which the player paused, and nothing moved."""


@dataclass(frozen=True, kw_only=True)
class Network:
    head: str = "auto"
    """gaussian, or flow, which holds several ways of doing one thing. auto tries both."""
    chunk: int = _within(0, 0, MAX_CHUNK)
    """How many steps the flow head plans at once. 0 asks the data."""
    plan_noise: float | None = _within(None, 0, 2)
    """How widely the flow head draws its plans. By default 1, which is as the player did."""
    period: int = _within(0, 0, 64)
    """Decide once in this many steps, and hold the action in between. 0 asks the data."""
    hidden: tuple[int, ...] = recipe.HIDDEN
    """Layer sizes of the actor and the critic."""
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
    entities: tuple[str, ...] = ()
    """Keys of the observation that list objects in no fixed order, a row for each."""
    encoder: str | None = None
    """A network of your own, as file.py:function, which turns observations into features."""


@dataclass(frozen=True, kw_only=True)
class Reward:
    gail_weight: float = _within(1.0, 0)
    """The weight of the discriminator's reward. At 0, with no demos, this is plain PPO."""
    env_weight: float = _within(0.0, 0)
    """The weight of the env's own reward, for a lasting blend. Rewards are standardised first."""
    extra_reward: str | None = None
    """A reward of your own, as file.py:function, of a batch's states, actions and next states."""
    reward: Literal["logit", "positive", "negative"] = "logit"
    """The reward's form: log D - log(1-D), -log(1-D), or log D."""
    states_only: bool = False
    """Hide actions from the discriminator. Implied by demonstrations that have none."""
    bc_weight: float | None = _within(None, 0)
    """The cloning loss's weight at the start: 0.3, or 1 for dac. 0 switches all cloning off."""
    clone_steps: int | None = _within(None, 0)
    """Demonstration rows to draw for the clone that the run starts from. By default, as many as
    validation asks for, and none with --bc-weight 0, or with --init-from and no corrections."""


@dataclass(frozen=True, kw_only=True)
class Discriminator:
    disc_hidden: tuple[int, ...] = recipe.DISCRIMINATOR_HIDDEN
    """Layer sizes of the discriminator."""
    disc_steps: int = _within(recipe.DISCRIMINATOR_STEPS, 1)
    """Discriminator updates a round, or for dac before each batch of up to 256 of its own."""
    disc_learning_rate: float = _within(recipe.DISCRIMINATOR_RATE, 0)
    """For the discriminator. It falls to 30% over the run."""
    gradient_penalty: float = _within(1.0, 0)
    """Multiplies the weight of the gradient penalty, which keeps the discriminator smooth."""


@dataclass(frozen=True, kw_only=True)
class Learning:
    round_steps: int = _within(0, 0)
    """Env steps between updates. 0 gives 64 decisions for each copy or agent of a scene."""
    batch_size: int | None = _within(None, 2)
    """Agent rows in a minibatch: 256, or 128 for dac and bc."""
    learning_rate: float | None = _within(None, 0)
    """For PPO's actor or dac's critics, which the others follow. It falls over the run."""
    gamma: float | None = _within(None, 0, 0.9999)
    """The discount."""
    device: Literal["auto", "cpu", "gpu"] = "auto"
    """Where the networks learn. auto takes a GPU for images, if one works."""


@dataclass(frozen=True, kw_only=True)
class Ppo:
    epochs: int = _within(0, 0)
    """PPO's passes over a round's rows. 0 gives 3, and for bc 10, or 4 with convolutions."""
    gae_lambda: float = _within(recipe.GAE_LAMBDA, 0, 1)
    """The advantage estimate's lambda."""
    clip: float = _within(recipe.CLIP, 0)
    """PPO's clip range."""
    entropy_weight: float = _within(0.0, 0)
    """A bonus for keeping the policy random."""


@dataclass(frozen=True, kw_only=True)
class Dac:
    updates_per_step: float = _within(0.0, 0)
    """Updates for each env step. 0 gives 2 in a run of up to 15,000, and 1 from 30,000."""
    buffer_size: int | None = _within(None, 1)
    """The most rows to keep. By default all of --steps, up to a million, or else 60,000."""
    n_step: int = _within(3, 1, 100)
    """Real steps in each value target."""
    prioritised: bool = False
    """Draw the rows with the largest errors more often."""
    ending_share: float = _within(0.0, 0, 1)
    """The share of each batch that is drawn from rows that end an episode."""
    recompute_share: float = _within(0.5, 0, 1)
    """The share of each batch whose stored memory the current network computes anew."""


@dataclass(frozen=True, kw_only=True)
class Workers:
    envs: int | None = _within(None, 1)
    """Copies of a Gymnasium env: 32, or 4 for dac. For copies of a build, set workers."""
    workers: int | None = _within(None, 0)
    """Processes that step envs; 0 stays in this one. By default, one a core where that pays."""
    ray_address: str | None = None
    """Run the workers on Ray: a cluster's HOST:PORT, or local to start a private one."""
    take_turns: bool = False
    """Let the envs wait for each update. Otherwise they play on, with a policy lag of one round."""
    asynchronous: bool = False
    """Let the other workers stand in for one that is slow. Not exactly repeatable."""
    env_timeout: float = _within(120.0, 0)
    """Seconds after which a Gymnasium env that does not answer counts as hung; 0 for never."""


@dataclass(frozen=True, kw_only=True)
class Monitoring:
    eval_every: int | None = _within(None, 0)
    """Steps between evaluations. By default the gaps grow with the run. 0 makes none, and gives no
    verdict, unless the run needs them to stop."""
    eval_episodes: int | None = _within(None, 1)
    """Episodes in each evaluation. By default 8 (4 for dac), and up to 48 if they are short."""
    eval_max_steps: int = _within(10_000, 1)
    """The step at which an evaluation episode is cut short."""
    checkpoint_seconds: float = _within(15.0, 0)
    """Time between checkpoints."""
    save_rollouts: bool = False
    """Save the agent's own episodes as packs, in the run's rollouts/ folder."""
