"""ML-Agents' own trainer. `peer_mlagents`, from beside the data, sets it up with no player."""

import peer_mlagents as peer
from stopwatch import Stopwatch

watch = Stopwatch()
terms = watch.terms
peer.SEED = terms["seed"]
peer.TEST_SEEDS = range(terms["first_seed"], terms["first_seed"] + terms["episodes"])
advance = peer.TrainerController.advance


def better_return(policy):
    """Sampled play comes last, which leaves the policy as it trains."""
    return max(peer.score(terms["env"], policy, greedy)["mean"] for greedy in (True, False))


def advance_and_check(controller, manager):
    steps = advance(controller, manager)
    watch.check(lambda: better_return(controller.trainers[peer.NAME].get_policy(peer.NAME)))
    return steps


peer.TrainerController.advance = advance_and_check
peer.torch.set_num_threads(terms["cores"])
peer.train(terms["env"], terms["pack"], terms["steps"], extrinsic=False)
watch.finish(reached=False)
