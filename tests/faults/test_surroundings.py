import shutil
from functools import partial
from pathlib import Path

import pytest

from GAIL import GailError, load_demos, load_policy, train
from GAIL.runs.checkpoints import read_latest_checkpoint
from tests.toys import Faulty, pool_of


def disk_of(size):
    """The system then refuses any write that takes a file past this size."""
    return {"through": ["prlimit", f"--fsize={size}"]}


def test_a_full_disk_leaves_the_run_as_it_was(launch, cartpole_run):
    before = (cartpole_run / "policy.npz").read_bytes()
    process = launch(
        "train", "--out", cartpole_run, "--resume", "--steps", 32_000, **disk_of(50_000)
    )
    error = process.communicate()[1]
    assert (process.returncode, "Free some disk space" in error) == (1, True)
    assert "Traceback" not in error
    assert (cartpole_run / "policy.npz").read_bytes() == before
    assert not any(cartpole_run.rglob(".*.partial"))
    assert train(out=cartpole_run, resume=True, quiet=True).summary["steps"] == 32_000


def test_a_full_disk_leaves_the_finished_episodes(launch, cartpole_demos):
    shutil.copytree(cartpole_demos, "demos")
    process = launch("record", "--env", "CartPole-v1", "--out", "demos", **disk_of(5000))
    assert "Free some disk space" in process.communicate()[1]
    assert len(load_demos("demos")) == 1000
    assert len(list(Path("demos").iterdir())) == 2


def test_an_unwritable_folder_is_refused_before_any_work(gail):
    Path("file").touch()
    for command in (["train"], ["record", "--env", "CartPole-v1"]):
        code, _, error = gail(*command, "--out", "file/inside")
        assert (code, "Cannot write file/inside" in error) == (1, True)


def test_of_two_runs_given_one_folder_one_is_refused(launch, cartpole_demos):
    flags = ["--demos", cartpole_demos, "--steps", 2048, "--clone-steps", 0, "--out", "run"]
    processes = [launch("train", *flags) for _ in range(2)]
    errors = {process.wait(): process.stderr.read() for process in processes}
    assert errors.keys() == {0, 1}
    assert "another --out" in errors[1]
    assert read_latest_checkpoint(Path("run/checkpoints")).steps == 2048


def test_two_recorders_share_a_folder_but_no_seed(launch):
    flags = ["--env", "CartPole-v1", "--episodes", 30, "--out", "demos"]
    assert [process.wait() for process in [launch("record", *flags) for _ in range(2)]] == [0, 0]
    assert sorted(load_demos("demos").endings()["seeds"]) == list(range(60))


@pytest.mark.parametrize(
    ("fault", "cause"), [("hang", "did not answer for 1 s"), ("raise", "door")]
)
def test_an_env_that_hangs_or_raises_leaves_a_checkpoint(cartpole_demos, fault, cause):
    settings = {"envs": 4, "round_steps": 256, "workers": 0, "env_timeout": 1, "quiet": True}
    settings |= {"steps": 9000, "eval_every": 0, "clone_steps": 0}
    with pytest.raises(GailError, match=f"(?s){cause}.*checkpoint is kept"):
        train(env=partial(Faulty, fault, 400), demos=cartpole_demos, out="run", **settings)
    assert read_latest_checkpoint(Path("run/checkpoints")).steps == 1536


def test_a_worker_whose_env_hangs_is_replaced(cartpole_run, caplog):
    with pool_of(partial(Faulty, "hang once", 5), 1, 1, env_timeout=1) as pool:
        assert len(pool.collect(load_policy(cartpole_run).data, 40, 0).rows) == 40
    assert "did not answer for 1 s" in caplog.text


def test_a_worker_that_is_stuck_in_compiled_code_is_replaced(cartpole_run, caplog):
    policy = load_policy(cartpole_run).data
    with pool_of(partial(Faulty, "freeze", 50), 1, 1, env_timeout=1) as pool:
        assert [len(pool.collect(policy, 40, 0).rows) for _ in range(2)] == [40, 40]
    assert "Its process ended" in caplog.text


def test_a_run_from_elsewhere_runs_its_code_only_when_told_to(gail, cartpole_run):
    Path("theirs.py").write_text(
        "import gymnasium\nopen('ran', 'w').close()\nmake = lambda: gymnasium.make('CartPole-v1')"
    )
    env, config = f"{Path('theirs.py').resolve()}:make", cartpole_run / "config.toml"
    config.write_text(config.read_text().replace('"CartPole-v1"', f"'{env}'"))
    resume = ["train", "--out", cartpole_run, "--resume"]
    for command in (["evaluate", cartpole_run], resume):
        assert "If you trust it" in gail(*command)[2]
    assert gail("report", cartpole_run, "--out", "page.html")[0] == 0
    assert not Path("ran").exists()
    assert gail(*resume, "--env", env)[0] == 0
    assert gail("evaluate", cartpole_run, "--episodes", 1)[0] == 0
    config.write_text('ray_address = "127.0.0.1:1"\n' + config.read_text())
    assert "names the Ray cluster" in gail(*resume)[2]
