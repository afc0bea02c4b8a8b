"""The recipe's hyperparameters. docs/algorithm.md has the equations that they go into.

None depends on the task. A change to one is judged on the whole suite.
"""

from typing import Any

# The network.
HIDDEN = (128, 128)
MOST_RBFS = 16
"""Radial basis functions for each observed value, so that one layer can learn a sharp threshold."""
RBF_BUDGET = 512
"""For all values together, so that a wide observation costs no more than a narrow one."""
OUTLIER = 5.0
"""No demonstrated value is more standard deviations than this from its mean."""
OBJECT_GAP = 0.3
"""Columns may describe objects of one kind if their distributions differ by less, in stds."""
PLANNER = (192, 192, 192, 192)
LONGEST_CHUNK = 8
GREEDY_PLAN_NOISE = 0.8
"""The share of a plan's noise in greedy play. With none, a stuck policy would repeat its plan."""
JUMP = 9.0
"""A squared step of this many times a large one of the expert's outdates a plan."""
CRAWL = 0.02
NEARBY = 0.4
"""When it moves as slowly as that share of the expert's steps, it plans for a state so far off."""

# Cloning.
VALIDATION_SHARE = 0.2
VALIDATION_GAIN = 0.005
"""A smaller fall of the loss, as a share of 1 + the loss, does not prolong the validation."""
CLONING_RATE = 2e-3
CLONING_BATCH = 128
CLONING_UPDATES = 5_000
"""The most that validation makes. The clone gets twice as many as did best there."""
MOST_INERTIA = 0.9
"""Nearer to 1, the policy would be fitted to a shaking hand, many times enlarged."""
RBF_DECAY = 40_000
"""Over the number of rows, it is the weight decay of the RBFs."""
PLANNER_UPDATES = (4_000, 30_000)
"""Within these, one and a half for each row. A flow's loss says little about when to stop."""
FLOW_INERTIA = 0.25
FOOTHOLD = 0.08
FREQUENT = 3
"""From that inertia on a flow is cloned too, unless the plain clone has that likeness and the
player has this many events in an episode."""
SMALL_NETWORK = 60_000
CONVOLUTION_COST = 6
"""Budgets shrink for a network with more weights than the first, and by the second for pixels."""
MOST_CORRECTION_WEIGHT = 10.0
"""Half of the rows drawn are corrections, unless each would count for more rows than this."""
UNSEEN_LOGIT = -12.0
"""Where a run only clones, a choice that the player never made starts from this."""
PREDICTABLE = 0.9
"""With no env to try it in, a clone that makes this share of the choices plays greedily."""

# The reward.
DISCRIMINATOR_HIDDEN = (64, 64)
DISCRIMINATOR_STEPS = 8
DISCRIMINATOR_RATE = 1e-3
FEW_ROWS = 200
MOST_PENALTY = 0.25
"""The gradient penalty keeps few expert rows from being learned by heart. More rows get less of
it. Above this limit, the reward is too smooth to tell a near miss from the expert's play."""

# Outcomes.
USUAL_STEP = 0.85
JUMP_FACTOR = 5.0
LEAST_JUMP = 0.15
"""A value jumps if it moves by that many times this quantile of its steps, and this many stds."""
FLICKER = 0.4
"""A column has no events if more than this share of its jumps are undone by the next."""
EVIDENCE = 6.0
LEAST_RATIO = 2.5
"""An event needs that log-likelihood ratio, and this many times the rate of random play."""
MOST_EVENTS = 8
RANDOM_HOLD = 8
"""Events are counted against random play that holds each action for up to this many steps."""
LEAST_ENDING_SPREAD = 0.5
"""In standard deviations, over the number of endings: a few cannot show how exact one must be."""
MARGIN_LIMIT = 2.0
ENDING_GAIN = 3.0
"""An ending is worth the log of how much more often the player meets it, within that limit. For
the player's own kind of ending, the log is multiplied by this."""
RATE_MEMORY = 0.1
"""Each round's share in the agent's rates."""
DISCRIMINATOR_WEIGHT = 0.3
ENDING_WEIGHT = 0.7
"""Beside events, which have 1."""
FULL_WORTH = 0.6
"""Events have their whole weight while they are worth this much on average."""
EVENT_HORIZON = (0.93, 0.7)
ENDING_HORIZON = (0.98, 0.95)
"""The discount, and the advantages' lambda, for each decision."""
CATCHING_UP = 0.2
"""Under --surpass, imitation fades over this last stretch of the way to the player's level."""

# Timing.
LONGEST_PERIOD = 4
SHORT_HOLD = 0.1
"""Decisions are no further apart than that, nor than this quantile of the player's holds."""
PAUSE = 0.4
LONGEST_REACTION = 0.5
SLOWEST_REACTION = 0.3
"""In seconds: rest that is a pause, the longest reaction that is looked for, and what the lowest
skill adds to it."""
HANDICAPS = (0.0, 0.15, 0.3, 0.45, 0.6, 0.8, 1.0)
"""Those at which a run measures its policy, to say which gives each skill."""

# The judge.
OVERSHOOT = 1.2
"""Play beyond the player's counts up to here."""
NEAR_ENOUGH = 0.3
"""From this nearness on, an ending counts as the player's."""
OTHER_LENGTH = 1.25
LENGTH_WEIGHT = 200.0
FAR_APART = 5.0
"""Lengths that differ by that factor weigh this much. A value then weighs only by the part of its
squared gap, in stds, that exceeds the last."""
LEAST_GAP = 0.1
"""States count if their gaps, squared and in stds, add up to this."""
ENDINGS_IN_DOUBT = 10
STATES_DOUBT = 0.07
MOST_DOUBT = 0.12
"""The doubt is the standard error of the player's own level, up to the last. It is at least 1 over
(the first + the player's episodes) where endings count, and the second where only states do."""

# Both learners.
EXPERT_ROWS = 64
"""In each minibatch, beside the agent's."""
WARM_UP_ROUNDS = 2
"""The actor waits this long for the critic and the discriminator."""
LOG_STD = (-1.0, -2.5)
"""Exploration starts at the first, and its ceiling falls to the second."""
MAX_GRADIENT_NORM = 0.5
AVERAGED_SHARE = 0.1
"""The policy that is judged is an average over this share of the run, as the latest wanders."""

# PPO.
PPO: dict[str, Any] = {
    "steps": 300_000,
    "envs": 32,
    "batch_size": 256,
    "learning_rate": 2e-3,
    "gamma": 0.99,
    "bc_weight": 0.3,
}
"""`steps` is the nominal length of a run, to which its schedule is scaled."""
EPOCHS = 3
GAE_LAMBDA = 0.95
CLIP = 0.2
TARGET_KL = 0.04
ADVANTAGE_LIMIT = 3.0
"""In standard deviations. Without it, one fall drowns out the rest of its round."""
IMPORTANCE_LIMIT = 2.0
VALUE_STATISTICS_RATE = 0.05
EXPLORATION = (0.01, 0.03)
"""The weight of the cross-entropy towards uniform discrete actions, and that under --surpass."""
LEAST_SPREAD = 0.2
"""Under --surpass, episodes are ranked as if their returns' std were at least this share of their
mean. Otherwise a steady expert's luckiest episode would crowd out the rest."""

# DAC.
DAC: dict[str, Any] = {
    "steps": 30_000,
    "envs": 4,
    "batch_size": 128,
    "learning_rate": 1e-3,
    "gamma": 0.98,
    "bc_weight": 1.0,
}
TARGET_RATE = 0.01
TARGET_LOG_STD = -2.0
TARGET_ENTROPY_SHARE = 0.2
"""The temperatures steer towards that std, and this share of each branch's greatest entropy."""
INITIAL_TEMPERATURE = 0.1
TEMPERATURE_RATE = 3e-3
ACTOR_RATE = 0.3
"""As a share of the critics' learning rate. A faster actor runs after their errors."""
ENCODER_SHARE = 0.1
"""How much of the critics' gradient reaches the encoder, where it would drown out cloning's."""

# Evaluating and stopping.
EVALUATION_GAP = (1 / 10, 0.4)
"""Steps between evaluations: the greater of these shares, of the nominal steps and of the run."""
EVALUATION_SHARE = 0.025
"""Of the run's steps, for one evaluation. The verdict gets twice as many."""
EVALUATION_COST = 0.15
"""Where episodes are long, the gap grows until evaluating takes this share."""
EVALUATION_EPISODES = (8, 48)
LEARNED = 0.85
"""A run that stops at this likeness has learned, and below it has given up."""
MIN_IMPROVEMENT = 0.03
"""A smaller gain in likeness is none."""
GOOD = 0.9
"""From this likeness on, greedy play is kept without trying sampled play."""
AS_GOOD = 0.97
"""A run stops once its likeness on fresh episodes, less its error and the doubt, is that much."""
PATIENCE = ((0.8, 0.95, 1.0), (1.0, 0.3, 0.05))
"""Or after no progress for a share of the nominal steps, or of those until its last progress. The
share falls as the likeness, less half the judge's doubt, rises."""
MOST_STEPS = 10
"""In nominal steps."""
OVERRULED = 0.05
"""A policy needs the env's action masks if they changed more than this share of its episodes."""
