import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import onnxruntime
import psutil
import pytest

from GAIL import Collector, GailError, evaluate, export, load_demos, mlagents_compat, record, train
from GAIL.data.record import End
from GAIL.envs.finding import find_env
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from tests.envs.unity import game, player
from tests.envs.unity.builds import build, notes, players_running
from tests.policy.test_export import unity_feed
from tests.policy.test_policy import plain_output, seen_in, tensorflow_features
from tests.toys import wait_for

EXPERT = "tests.envs.unity.game:expert"


@pytest.fixture(autouse=True)
def no_player_is_left_running(in_scratch_folder):
    yield
    assert not players_running()


@pytest.fixture
def demo():
    player.main(["--demo", "expert.demo"])
    return "expert.demo"


def play_as_unity(model, env, prefix, episodes=200):
    """Feed an exported file from a bare mlagents-envs loop. Return its mean return."""
    session, totals, returns = onnxruntime.InferenceSession(model), {}, []
    action_tuple, name = mlagents_compat.module("base_env").ActionTuple, "Grabber?team=0"
    with closing(find_env(env).open(seed=5)) as scene:
        unity = scene._unity
        unity.reset()
        while len(returns) < episodes:
            deciding, ended = unity.get_steps(name)
            returns += [
                totals.pop(agent) + ended[agent].reward for agent in ended if agent in totals
            ]
            for agent in deciding:
                totals[agent] = totals.get(agent, 0) + deciding[agent].reward
            if len(deciding):
                feed = {f"obs_{i}": values for i, values in enumerate(deciding.obs)}
                feed["action_masks"] = 1 - np.concatenate(deciding.action_mask, axis=1).astype("f4")
                outputs = [f"{prefix}continuous_actions", f"{prefix}discrete_actions"]
                unity.set_actions(name, action_tuple(*session.run(outputs, feed)))
            unity.step()
    return np.mean(returns)


def test_from_recording_to_a_model_that_plays_as_well(gail):
    env = build()
    assert (
        gail("record", "--env", env, "--expert", EXPERT, "--episodes", 40, "--out", "demos")[0] == 0
    )
    assert np.abs(load_demos("demos").actions[:, 2:]).max() == game.MAX_MOTION
    expert = record(env, EXPERT, episodes=200, seed=1).episode_returns().mean()
    assert expert > 0.8
    assert (
        gail("train", "--env", env, "--demos", "demos", "--steps", 30_000, "--out", "run")[0] == 0
    )
    assert RunFolder(Path("run")).read_config().round_steps == 64 * 18
    assert evaluate("run", episodes=200).mean_return >= 0.9 * expert
    assert gail("export", "run", "--onnx", "model.onnx", "--unity")[0] == 0
    Path("notes").unlink()
    onnxruntime.set_seed(0)
    for prefix, share in (("deterministic_", 0.9), ("", 0.8)):
        assert play_as_unity("model.onnx", env, prefix) >= share * expert
    # Only the idle steps of the two starts, which send zeros, may break a mask.
    idle = len(notes("masked"))
    Path("notes").unlink()
    for _ in range(2):
        find_env(env).open(seed=5).close()
    assert idle == len(notes("masked"))


def test_each_row_follows_the_games_rules_whoever_decides_when():
    with Collector(build()) as collector:
        memory = collector.collect(steps=1500)
    endings, following = memory.endings(), np.roll(memory.states, -1, axis=0)
    following[memory.dones] = endings["final_states"]
    moved = memory.states[:, :2] - following[:, :2]
    np.testing.assert_allclose(moved, game.UNIT * memory.actions[:, 2:], atol=1e-5)
    grabbed, lost = memory.actions[:, 1] == 1, memory.rewards != 1
    np.testing.assert_allclose(memory.rewards[lost], np.where(grabbed, -0.1, -0.02)[lost])
    assert set(memory.episode_lengths()[endings["ends"] == End.TIMEOUT]) == {game.TIME_OUT}
    assert np.array_equal(endings["ends"] == End.TERMINATED, memory.rewards[memory.dones] == 1)
    assert not memory.columns()["action_masks"][0, 4]


@pytest.mark.parametrize("order", ["hwc", "chw"])
def test_pictures_arrive_bit_for_bit_in_either_channel_order(order):
    memory = record(build("--camera", order), EXPERT, episodes=2, out="demos", max_steps=2)
    pictures, agent = (
        load_demos("demos").columns()["image_0"],
        game.Agent(0, np.random.default_rng()),
    )
    assert memory.episode_lengths().tolist() == [2, 2]
    agent.offset, agent.colour = memory.states[0, :2], memory.states[0, 2:].argmax()
    assert np.array_equal(pictures[0], agent.camera())


@pytest.mark.parametrize(("algo", "steps"), [("bc", 512), ("ppo", 512), ("dac", 32)])
def test_an_agent_with_a_camera_and_memory_exports_as_it_was_trained(algo, steps):
    env = build("--camera", "chw")
    demos = record(env, EXPERT, episodes=20)
    settings = {"algo": algo, "steps": steps, "memory": 16, "eval_every": 0, "quiet": True}
    run = train(env=env, demos=demos, clone_steps=None if algo == "bc" else 0, **settings)
    data = run.policy.data
    session = onnxruntime.InferenceSession(export(run, "model.onnx", unity=True))
    spec, rows = data.spaces.action, demos.columns()
    starts = {"memory": np.zeros((len(demos), 16), "f4"), "follows": ~np.roll(demos.dones, 1)}
    x = tensorflow_features(data, seen_in(rows | starts)).numpy()
    output = plain_output(data, x)
    means = data.scaling.action_centre + data.scaling.action_scale * output[:, spec.choices :]
    logits = np.where(rows["action_masks"], output[:, : spec.choices], -np.inf)
    names = ["deterministic_continuous_actions", "deterministic_discrete_actions", "recurrent_out"]
    feeds = unity_feed(data.spaces, rows, rows["action_masks"].astype("f4"))
    for at in demos.episode_slices():
        memory = np.zeros((1, 1, 16), "f4")
        for i in range(at.start, at.stop):
            feed = {k: v[i : i + 1] for k, v in feeds.items()} | {"recurrent_in": memory}
            values, choices, memory, size = session.run([*names, "memory_size"], feed)
            np.testing.assert_allclose(values[0], means[i].clip(spec.low, spec.high), atol=1e-3)
            np.testing.assert_allclose(memory[0, 0], x[i, -16:], atol=1e-4)
            assert choices[0].tolist() == [logits[i, b].argmax() for b in spec.branch_columns()]
    assert size.tolist() == [16]


def test_settings_reach_the_player_and_the_server_is_on_loopback():
    kwargs = {"time_scale": 7, "no_graphics": True, "parameters": {"gravity": 1.5}}
    with closing(find_env(build().removesuffix(".x86_64"), kwargs).open()):
        started, *settings = [line for line in notes() if not line.startswith("engine")][:3]
        port = int(started.split()[2])
        listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        assert {
            address.ip.removeprefix("::ffff:") for address in listening if address.port == port
        } == {"127.0.0.1"}
    assert started.endswith("graphics=False")
    assert settings == ["time_scale 7", "gravity 1.5"]


def test_choosing_a_behavior_and_giving_another_a_trained_run(demo):
    env = build("--rival")
    for kwargs, cause in (
        ({}, "Several behaviors"),
        ({"behavior": "Graber"}, "no behavior 'Graber'"),
    ):
        with pytest.raises(GailError, match=rf"{cause}.*Grabber\?team=0, Rival\?team=1"):
            find_env(env, kwargs).open()
    assert not notes("won Rival")
    rival = train(demos=demo, algo="bc", steps=30_000, quiet=True)
    record(env, "random", episodes=20, env_kwargs={"others": {"Rival": str(rival)}})
    assert notes("won Rival")


def test_several_copies_train_from_a_demo_file_on_free_ports(demo):
    run = train(
        env=build("--agents", 6), demos=demo, workers=2, steps=2000, eval_every=2000, quiet=True
    )
    assert len({line.split()[2] for line in notes("started")[1:]}) == 2
    assert [row["steps"] for row in read_metrics(run.path / "metrics.csv")] == [768, 1536, 2000]
    assert run.policy.spaces.action.high.tolist() == [game.MAX_MOTION] * 2


@pytest.mark.parametrize(
    ("fault", "cause"), [("crash", "code 3"), ("hang", "did not answer for 8 s")]
)
def test_a_player_that_fails_leaves_the_finished_episodes(gail, fault, cause):
    env = build("--fault", fault, "--fault-at", 80)
    flags = ["--expert", EXPERT, "--episodes", 9999, "--out", "demos", "--env-kwargs", "timeout=8"]
    code, _, error = gail("record", "--env", env, *flags)
    assert (code, cause in error, "NullReferenceException" in error) == (1, True, True)
    assert len(load_demos("demos").episode_slices()) > 20


def test_a_player_that_crashes_in_training_leaves_a_checkpoint(demo):
    with pytest.raises(GailError, match=r"(?s)crashed.*checkpoint is kept"):
        train(
            env=build("--fault", "crash", "--fault-at", 600),
            demos=demo,
            out="run",
            clone_steps=0,
            quiet=True,
        )
    assert read_latest_checkpoint(Path("run/checkpoints")).steps > 0


def test_ctrl_c_closes_even_players_that_hang(launch, demo):
    env = build("--fault", "hang", "--fault-at", 120)
    flags = ["--workers", 2, "--steps", 99_999, "--eval-every", 0, "--clone-steps", 0]
    flags += ["--eval-episodes", 1]
    process = launch("train", "--env", env, "--demos", demo, "--out", "run", *flags)
    wait_for(lambda: len(notes("started")) == 3 and Path("run/policy.npz").exists())
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130


def test_bad_input(gail, demo):
    Path("text").write_text("not a program")
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        for flags, cause in (
            (["unity:nowhere"], "no Unity build at"),
            (["unity:text"], "chmod +x"),
            (["unity:editor", "--env-kwargs", f"port={port}"], f"Port {port} is in use"),
            ([build(), "--env-kwargs", "timescale=2"], "Did you mean 'time_scale'"),
            ([build("--fault", "crash", name="Broken")], "no_graphics=true"),
        ):
            assert cause in gail("train", "--demos", demo, "--env", *flags)[2]
    table = gail("train", "--demos", demo, "--env", build("--extra-sensor"))[2].splitlines()
    assert table[3].split() == ["sensor", "1", "(3,)", "Colour", "(3,)", "Colour"]
    assert table[4].split() == ["sensor", "2", "-", "(5,)", "Extra", "<-", "differs"]


def test_the_editor_is_connected_once_and_waited_for_while_paused(demo, caplog):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    editor = [sys.executable, "-m", "tests.envs.unity.player", "--mlagents-port", str(port)]
    with subprocess.Popen([*editor, "--fault", "pause", "--fault-at", "40"]) as process:
        kwargs = {"port": port, "timeout": 1}
        run = train(
            env="unity:editor", env_kwargs=kwargs, demos=demo, steps=500, clone_steps=0, quiet=True
        )
        assert process.wait(30) == 0
    assert run.summary["finished"]
    assert caplog.text.count("Press Play") == caplog.text.count("seems paused") == 1
