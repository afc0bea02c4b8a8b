"""Each reader gets cut and bit-flipped copies of a small file, in a process with limits."""

import json
import logging
import multiprocessing
import resource
import signal
from pathlib import Path

import numpy as np
import psutil
import pytest

from GAIL import GailError, convert, inspect, load_policy, record
from GAIL.config import read_settings
from GAIL.data.npz import read_npz
from GAIL.envs.finding import find_env
from GAIL.runs.checkpoints import read_latest_checkpoint
from GAIL.runs.folder import RunFolder
from GAIL.runs.metrics import read_metrics
from GAIL.spaces.tree import MAX_DEPTH
from GAIL.window.controls import read_controls
from tests.envs.unity import player
from tests.formats import test_formats as formats
from tests.test_docs import blocks


def damaged_copies(data, count):
    rng = np.random.default_rng(0)
    for i in range(count):
        copy = bytearray(data if i % 3 else data[: rng.integers(len(data))])
        for _ in range(i % 3):
            # Headers and indexes lie near the ends.
            at = int(rng.integers(-300, 300)) if i % 2 else int(rng.integers(len(data)))
            copy[at % len(data)] ^= 1 << int(rng.integers(8))
        yield copy


def cases(run):
    """Return each file to damage, and what reads it."""
    pack = record("CartPole-v1", "random", episodes=2).saveMemtoFile("pack")
    table = convert(pack, "table.csv")[0]
    convert(pack, "minari", format="minari")
    formats.write_hdf5("flat.h5")
    formats.write_arrow(Path("arrow"))
    states, actions = formats.STATES, formats.ACTIONS
    np.savez_compressed("named.npz", obs=states, acts=actions, dones=formats.DONES)
    np.savez(
        "sb2.npz",
        obs=states,
        actions=actions,
        episode_starts=[1, 0, 1, 0, 0],
        episode_returns=[1, 2],
    )
    np.savez(
        "imitation.npz", obs=formats.WITH_FINALS, acts=actions, indices=[2], terminal=[True, True]
    )
    np.savez("baselines.npz", obs=np.ones((3, 4, 2)), acs=np.ones((3, 4, 1)), ep_rets=[4] * 3)
    player.main(["--demo", "small.demo", "--episodes", "2", "--camera", "hwc"])
    Path("keys.toml").write_text(blocks("recording.md", "toml")[0])
    aim = find_env("GAIL/Aim-v0").open().spaces.action
    older, newest = sorted(run.glob("checkpoints/*.npz"))
    older.unlink()
    single = [pack, table, "flat.h5", "small.demo", *Path().glob("*.npz")]
    return {
        **{Path(file): lambda file=file: inspect(file) for file in single},
        **{f: lambda: inspect("minari") for f in Path("minari").rglob("*.*")},
        **{f: lambda: inspect("arrow") for f in Path("arrow").iterdir()},
        Path("keys.toml"): lambda: read_controls(Path("keys.toml"), aim),
        run / "policy.npz": lambda: load_policy(run).act(np.zeros(4)),
        run / "config.toml": lambda: read_settings(run / "config.toml"),
        run / "summary.json": RunFolder(run).read_summary,
        run / "metrics.csv": lambda: read_metrics(run / "metrics.csv"),
        newest: lambda: read_latest_checkpoint(newest.parent),
    }


def read_all(run, count):
    logging.disable()
    readers = cases(run)
    assert len(readers) == 18
    for read in readers.values():
        read()
    limit = psutil.Process().memory_info().vms + 2 * 2**30
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    for file, read in readers.items():
        whole, refused = file.read_bytes(), 0
        for i, copy in enumerate(damaged_copies(whole, count)):
            file.write_bytes(copy)
            Path("now").write_text(f"{file}, copy {i}")
            signal.alarm(60)
            try:
                read()
            except GailError as error:
                refused += 1
                if isinstance(error.__cause__, MemoryError):
                    raise
        file.write_bytes(whole)
        assert refused or file.name in ("metrics.csv", "state.json")


def test_a_damaged_file_gives_a_clear_error_or_a_valid_result(cartpole_run, full):
    arguments = cartpole_run, 1500 if full else 90
    process = multiprocessing.get_context("spawn").Process(target=read_all, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == 0, Path("now").read_text()


def nested(depth):
    return (
        {"type": "Tuple", "parts": [nested(depth - 1)]} if depth else {"type": "Discrete", "n": 2}
    )


@pytest.mark.parametrize(
    "space",
    [
        nested(MAX_DEPTH),
        {"type": "Discrete", "n": 10**12, "start": 0},
        {"type": "Tuple", "parts": [{"type": "Box", "shape": [10**7]}] * 999},
    ],
)
def test_a_stored_space_over_a_limit_is_refused(space):
    arrays = dict(np.load(record("CartPole-v1", episodes=1).saveMemtoFile("pack")))
    about = json.loads(str(arrays["record"]))
    about["spaces"]["observation"] = space
    np.savez("huge.npz", **arrays | {"record": json.dumps(about)})
    with pytest.raises(GailError, match="over the limit"):
        inspect("huge.npz")


@pytest.mark.parametrize("change", [(b"(9000,", b"(8000,"), (b"long.npy", b"long.npx")])
def test_damage_that_no_checksum_would_meet_is_noticed(change):
    np.savez("file.npz", long=np.zeros(9000))
    before, _, after = Path("file.npz").read_bytes().rpartition(change[0])
    Path("file.npz").write_bytes(before + change[1] + after)
    with pytest.raises(GailError, match="damaged"):
        read_npz(Path("file.npz"))
