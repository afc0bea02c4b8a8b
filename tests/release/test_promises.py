"""What earlier releases offered and wrote. Their files here are never edited."""

import importlib
import json
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import GAIL
from GAIL import GAILMem, export, load_policy, train
from GAIL.cli.flags import parse
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.migration import migrated_state
from tests.test_docs import blocks, run_commands

HERE = Path(__file__).parent
EXAMPLES = sorted(HERE.glob("*/examples.md"))
RUNS = sorted(HERE.glob("*/runs/*"))


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.parent.name)
def test_a_releases_examples_still_work(page, gail):
    """Commands that need a reader's own files are only parsed. Today's docs have their own test."""
    commands = blocks(page, "sh")
    for line in "".join(commands).splitlines():
        _, command, *flags = shlex.split(line, comments=True)
        module = importlib.import_module(f"GAIL.cli.{command}")
        if command == "train":
            module.parse_flags(flags)
        else:
            parse(module.Flags, command, flags)
    if commands[0] not in blocks("../README.md", "sh"):
        run_commands(gail, commands[0], "scripted", 256)
        assert Path("lander.onnx").exists()
    programs = blocks(page, "python")
    if not set(programs) <= {*blocks("python.md", "python"), *blocks("correcting.md", "python")}:
        names = {}
        exec("".join(programs), names)
        assert names["batch"].memNum == 250


@pytest.mark.parametrize("path", sorted(HERE.glob("*/pack-*.npz")), ids=lambda p: p.parent.name)
def test_a_released_pack_opens_whole(path):
    memory, stored = GAILMem(), np.load(path)
    memory.loadMemFile(path)
    found = memory.columns() | {
        name if name.startswith("final") else f"episode_{name}": column
        for name, column in memory.endings().items()
    }
    for name in set(stored.files) - {"record"}:
        np.testing.assert_array_equal(found[name], stored[name], name)
    about = json.loads(str(stored["record"]))
    assert found["episode_seeds"].tolist() == [-1 if x is None else x for x in about["seeds"]]
    spaces, names = memory.record.spaces, memory.record.state_names
    assert (spaces and spaces.to_json()) == about["spaces"]
    assert (names and list(names)) == about.get("state_names")


@pytest.mark.parametrize("run", RUNS, ids=lambda run: f"{run.parents[1].name}-{run.name}")
def test_a_released_run_acts_the_same_and_resumes(run):
    policy, demos = load_policy(run), GAIL.load_demos(run / "demos")
    spaces, expected = policy.spaces, np.load(run.parents[1] / f"{run.name}-actions.npy")
    observations = (
        spaces.observation.decode(demos.observations(), i) for i in range(len(expected))
    )
    actions = [spaces.action.encode(policy.act(observation)) for observation in observations]
    np.testing.assert_allclose(actions, expected, atol=1e-4)
    assert export(run, "policy.onnx").exists()

    copy = Path(shutil.copytree(run, "run"))
    before = read_latest_checkpoint(copy / "checkpoints")
    train(out=copy, resume=True, steps=before.steps + 64, quiet=True)
    after = read_latest_checkpoint(copy / "checkpoints")
    earlier = migrated_state(before, RunFolder(run).read_config())
    counters = [name for name in earlier.keys() & after.state if name.endswith("/t")]
    assert counters
    assert all(after.state[name] > earlier[name] for name in counters)
    assert after.steps == before.steps + 64


def test_an_old_runs_reward_values_endings_as_its_release_did():
    """0.2 gave 100 at the flag, -399 at the start, and -400 where no demonstration terminates."""
    run = HERE / "0.2.0/runs/ppo"
    reward, demos = GAIL.load_reward(run), GAIL.load_demos(run / "demos")
    assert reward.ending(demos.endings()["final_states"][0]) == pytest.approx(100, abs=2)
    assert reward.ending(demos.states[0]) == pytest.approx(-399, abs=2)
    assert GAIL.load_reward(HERE / "0.2.0/runs/open").ending(np.zeros(4)) == pytest.approx(-400)


def test_an_old_run_keeps_its_users_settings_and_says_which_it_replaces(caplog):
    run = Path(shutil.copytree(HERE / "0.2.0/runs/open", "run"))
    config = run / "config.toml"
    config.write_text(config.read_text().replace("gamma = 0.99", "gamma = 0.95"))
    settings = GAIL.compare(run, HERE / "0.2.0/runs/open", episodes=2).settings
    assert settings["gamma"] == [0.95, 0.99]

    steps = read_latest_checkpoint(run / "checkpoints").steps + 64
    train(out=run, resume=True, steps=steps, epochs=10, quiet=True)
    resumed = RunFolder(run).read_config()
    assert (resumed.gamma, resumed.epochs, resumed.tuned.bc_weight) == (0.95, 10, 0.3)
    assert "in place of --bc-weight 1.0, --learning-rate 0.0005" in caplog.text
    assert "--epochs" not in caplog.text


def test_an_old_critic_and_planner_keep_what_they_learned():
    run = Path(shutil.copytree(HERE / "0.3.0/runs/flow", "run"))
    before = read_latest_checkpoint(run / "checkpoints").state
    GAIL.Agent.load(run).save("again")
    after = read_latest_checkpoint(Path("again/checkpoints")).state
    layers = sorted(name for name in after if name.startswith("fixed/plan/") and name[-1].isdigit())
    planner = np.concatenate([after[name].ravel() for name in layers])
    np.testing.assert_array_equal(planner, before["planner/weights"])
    np.testing.assert_array_equal(after["ppo/value_units"][:, 0], before["ppo/value_units"])
    old, new = before["ppo/critic/weights"], after["ppo/critic/weights"]
    np.testing.assert_array_equal(new[new != 0], old[old != 0])
