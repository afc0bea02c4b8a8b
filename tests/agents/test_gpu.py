"""These run only where TensorFlow has a GPU, whose kernels are not the CPU's."""

from functools import partial

import pytest

from benchmarks.entities import Coins, to_nearest
from GAIL import evaluate, recipe, record, train
from GAIL.agents.backend import HAS_GPU
from tests.toys import Cue, EitherSide, Obstacle, Recall, RecallExpert, same_weights

pytestmark = pytest.mark.skipif(not HAS_GPU, reason="TensorFlow has no GPU")
CAMERA, HYBRID = partial(Cue, "camera", "hybrid"), partial(Cue, "nested", "hybrid")
KINDS = {
    "pixels": (CAMERA, CAMERA().expert, {"frames": 2}),
    "pixels and memory": (CAMERA, CAMERA().expert, {"memory": 8, "memory_window": 4}),
    "pixels in DAC": (CAMERA, CAMERA().expert, {"algo": "dac", "prioritised": True}),
    "memory in DAC": (Recall, RecallExpert(), {"algo": "dac", "memory": 8, "memory_window": 4}),
    "surpassing": (HYBRID, HYBRID().expert, {"surpass": True}),
    "flow": (Obstacle, EitherSide(), {"head": "flow", "chunk": 4}),
    "entities": (Coins, to_nearest, {"entities": ["coins"]}),
}
SHORT = {"steps": 256, "round_steps": 64, "envs": 4, "batch_size": 32, "disc_steps": 2}
QUIET = {"quiet": True, "eval_every": 0, "workers": 0}


@pytest.mark.parametrize("kind", KINDS)
def test_a_seed_repeats_on_the_gpu_and_the_cpu_resumes_its_run(kind, monkeypatch):
    monkeypatch.setattr(recipe, "CLONING_UPDATES", 20)
    monkeypatch.setattr(recipe, "PLANNER_UPDATES", (20, 20))
    env, expert, settings = KINDS[kind]
    settings = settings | SHORT | QUIET | {"env": env, "demos": record(env, expert, episodes=3)}
    first, second = (train(device="gpu", **settings) for _ in range(2))
    assert same_weights(first, second)
    train(env=env, out=second, resume=True, steps=512, device="cpu", quiet=True)
    assert not same_weights(first, second)


def test_images_are_learned_on_the_gpu_unasked(capfd):
    env = partial(Cue, "camera")
    demos = record(env, env().expert, episodes=3)
    run = train(env=env, demos=demos, **SHORT | QUIET | {"steps": 2000, "quiet": False})
    assert "It learns on the GPU." in "".join(capfd.readouterr())
    assert evaluate(run, env, episodes=5).mean_return == 8
