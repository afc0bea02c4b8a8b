"""What earlier releases offered and wrote. Their files here are never edited."""

import dataclasses
import importlib
import inspect
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import GAIL
from GAIL import GAILMem, export, load_policy, train
from GAIL.runs.checkpoints import read_latest_checkpoint

HERE = Path(__file__).parent
SURFACES = sorted(HERE.glob("*/surface.json"))
RUNS = sorted(HERE.glob("*/runs/*"))


@pytest.fixture(params=SURFACES, ids=lambda path: path.parent.name)
def surface(request):
    return json.loads(request.param.read_text())


def kept(names):
    """Leave out those whose upgrade step the changelog gives."""
    changes = (HERE.parents[1] / "CHANGELOG.md").read_text()
    return {name for name in names if f"| `--{name.replace('_', '-')}` |" not in changes}


def test_every_public_name_takes_the_arguments_that_it_did(surface):
    for name, before in surface["python"].items():
        owner, _, member = name.partition(".")
        found = getattr(getattr(GAIL, owner), member) if member else getattr(GAIL, owner)
        if before:
            now = inspect.signature(found).parameters
            positional = [key for key, p in now.items() if p.kind is p.POSITIONAL_OR_KEYWORD]
            assert positional[: len(before["positional"])] == before["positional"], name
            assert kept(before["keywords"]) <= now.keys(), name
    assert {name.partition(".")[0] for name in surface["python"]} <= set(GAIL.__all__)


def test_every_command_takes_the_flags_that_it_did_or_the_changelog_says_what_to_do(surface):
    for command, before in surface["commands"].items():
        flags = importlib.import_module(f"GAIL.cli.{command}").Flags
        assert kept(before) <= {field.name for field in dataclasses.fields(flags)}, command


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
    assert found["episode_seeds"].tolist() == about["seeds"]
    assert memory.record.spaces.to_json() == about["spaces"]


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
    counters = [name for name in before.state.keys() & after.state if name.endswith("/t")]
    assert counters
    assert all(after.state[name] > before.state[name] for name in counters)
    assert after.steps == before.steps + 64
