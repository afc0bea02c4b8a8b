import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pytest

from GAIL import Config, GailError, compare, load_demos, train
from GAIL.cli.main import COMMANDS
from GAIL.config import read_settings
from GAIL.runs.folder import RunFolder
from tests.conftest import ROOT


def test_with_no_arguments_train_learns_cartpole_and_says_what_is_next(gail):
    done = subprocess.run([sys.executable, ROOT / "train.py"], capture_output=True, text=True)
    assert done.returncode == 0
    assert 'gail evaluate "runs/CartPole-v1"' in done.stdout
    first, *progress = done.stderr.splitlines()
    assert first.startswith("Training CartPole-v1")
    assert all(
        re.match(
            r"It learns on|validating|On rows set|cloning first|playing the|[\d,]+(/[\d,]+)? steps",
            line,
        )
        for line in progress
    ), "log noise"
    assert "Stopped after cloning" in done.stdout
    assert json.loads(gail("evaluate", "runs/CartPole-v1", "--json")[1])["mean_return"] >= 475


def test_a_terminal_gets_a_bar(launch):
    ours, theirs = pty.openpty()
    process = launch(
        "train",
        "--steps",
        2048,
        "--clone-steps",
        0,
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
    )
    os.close(theirs)
    shown = b""
    while b"100%" not in shown:
        shown += os.read(ours, 4096)
    assert "━" in shown.decode(errors="ignore")
    assert process.wait() == 0
    os.close(ours)


def test_the_recording_script_works_with_no_arguments():
    subprocess.run([sys.executable, ROOT / "record_expert.py"], check=True)
    assert len(os.listdir("demos/CartPole-v1")) == 10


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example(command, gail, capfd):
    assert command in gail("--help")[1]
    try:
        printed = gail(command, "--help")[1]
    except SystemExit:
        printed = capfd.readouterr().out
    assert f"For example: gail {command}" in printed


def test_json_is_alone_on_standard_output(launch, cartpole_run):
    process = launch(
        "evaluate", cartpole_run, "--env", "tests.toys:noisy_cartpole", "--episodes", 2, "--json"
    )
    output, error = process.communicate()
    assert json.loads(output)["episodes"] == 2
    assert "its C library" in error


def test_flags_win_over_the_config_file_even_at_their_defaults(gail, cartpole_demos):
    Path("mine.toml").write_text(
        f"demos = '{cartpole_demos}'\nalgo = 'bc'\nseed = 5\nsteps = 1e3\ndemo-episodes = 1"
    )
    assert gail("train", "--config", "mine.toml", "--seed=0", "--out", "run")[0] == 0
    config = RunFolder(Path("run")).read_config()
    assert (config.seed, config.steps, config.algo, config.demo_episodes) == (0, 1000, "bc", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_config_round_trips_through_toml(encoding):
    config = Config(
        env='a "b"', demos=["C:\\é"], hidden=[8], env_kwargs={"a": None, "b": [1, {"c": None}]}
    )
    Path("c.toml").write_text(config.to_toml(), encoding)
    assert Config(**read_settings(Path("c.toml"))) == config


@pytest.mark.parametrize(
    "setting", [{"steps": 0}, {"steps": 1.5}, {"gamma": 1}, {"algo": "x"}, {"seed": "1"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(GailError, match=f"setting {next(iter(setting))}"):
        Config(**setting)


def test_mistakes_get_a_short_message_before_tensorflow_loads_and_leave_nothing(cartpole_demos):
    Path("typo.toml").write_text("stesp = 5")
    Path("broken.toml").write_text("env = CartPole")
    Path("empty.npz").touch()
    demos = f"--demos {cartpole_demos}"
    cases = {
        f"train --env Acrobot-v1 {demos}": r"does not fit Acrobot-v1.*\(4,\).*\(6,\)",
        f"train --env CartPol-v1 {demos}": "Unknown env.*CartPole",
        f"train {demos} --env-kwargs wind=1": "wind",
        f"train {demos} --env nowhere.py:make": "no file .*nowhere.py",
        f"train {demos} --demo-episodes 3": "has only 2",
        f"train {demos} --init-from nowhere": "does not exist",
        f"train {demos} --gail-weight 0": "no reward",
        "train --env CartPole-v1": "no demonstrations",
        "train --demos nowhere": "nowhere does not exist",
        "train --demos empty.npz": "empty.npz is empty",
        "train --config typo.toml": "typo.toml.*Did you mean 'steps'",
        "train --config broken.toml": "broken.toml is not valid TOML",
        "train --resume --out nowhere": "holds no run",
        "train --out .": "not an empty folder",
        "evaluate nowhere": "does not exist",
        "trian": "Did you mean 'train'",
    }
    program = (
        "import sys; from GAIL.cli.main import main\n"
        "for case in sys.argv[1:]: assert main(case.split()); print('=====', file=sys.stderr)\n"
        "assert 'tensorflow' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program, *cases], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for cause, message in zip(cases.values(), done.stderr.split("=====\n"), strict=False):
        assert re.search(cause, message, re.DOTALL), message
    assert sorted(os.listdir()) == ["broken.toml", "empty.npz", "typo.toml"]


def test_a_run_given_as_the_expert_supplies_its_env(gail):
    gail("record", "--env", "Acrobot-v1", "--episodes", 1, "--out", "demos")
    gail(
        "train", "--demos", "demos", "--algo", "bc", "--steps", 64, "--eval-every", 0, "--out", "a"
    )
    assert gail("record", "--expert", "a", "--episodes", 1)[0] == 0
    assert load_demos("demos/Acrobot-v1").record.env == "Acrobot-v1"


def test_training_warns_of_another_env_with_the_same_shapes(gail, cartpole_demos, caplog):
    flags = ["--env", "CartPole-v0", "--algo", "bc", "--steps", 64, "--eval-every", 0]
    gail("train", "--demos", cartpole_demos, *flags)
    assert "recorded in CartPole-v1, not" in caplog.text


def test_inspect_refuses_a_wrapper_with_no_env_to_wrap(gail, cartpole_demos):
    assert "Add --env" in gail("inspect", cartpole_demos, "--wrapper", "FlattenObservation")[2]


def test_a_scripted_expert_can_be_filmed(gail):
    flags = ["--env", "CartPole-v1", "--episodes", 1, "--max-steps", 5, "--video", "a.mp4"]
    assert gail("evaluate", "scripted", *flags)[0] == 0
    assert Path("a.mp4").stat().st_size


def test_compare_can_drop_the_stored_wrappers(cartpole_demos):
    clip = "ClipReward(max_reward=0.5)"
    settings = {"algo": "bc", "steps": 64, "eval_every": 0, "quiet": True}
    run = train(demos=cartpole_demos, wrapper=clip, **settings).path
    for wrapper, each_step in (({}, 0.5), ({"wrapper": "none"}, 1)):
        played = compare(run, "random", episodes=2, max_steps=5, **wrapper).evaluations[0]
        assert list(played.returns) == [5 * each_step] * 2
