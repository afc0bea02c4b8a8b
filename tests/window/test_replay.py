import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image

from GAIL import GailError, record, replay
from GAIL.envs.finding import find_env
from GAIL.playing.action_replay import ActionReplay
from GAIL.reports.film import Film

pytestmark = pytest.mark.usefixtures("no_display")


def short(env="Pendulum-v1"):
    return record(env, "random", episodes=3, max_steps=10)


def frames_in(path):
    return imageio_ffmpeg.count_frames_and_secs(str(path))[0]


@pytest.mark.parametrize(
    ("column", "named"),
    [("states", r"row 14 .*states\[0\]"), ("rewards", "row 14 .*reward"), ("actions", "row 14")],
)
def test_verify_names_the_first_row_that_differs(column, named):
    memory = short()
    memory.columns()[column][[14, 25]] += 0.25
    assert replay(memory, verify=True, episodes="0") == [0]
    with pytest.raises(GailError, match=named):
        replay(memory, verify=True)


def test_verify_fails_on_the_command_line_without_seeds_or_in_another_env(gail):
    memory = short()
    assert gail("replay", memory.saveMemtoFile("a"), "--verify", "--env-kwargs", "g=5")[0] == 1
    memory.endings()["seeds"][:] = -1
    assert "has no seed" in gail("replay", memory.saveMemtoFile("b"), "--verify")[2]


@pytest.mark.parametrize(
    ("env", "fallback"), [("Pendulum-v1", "plots"), ("GAIL/AimPixels-v0", "stored images")]
)
def test_a_diverged_or_seedless_episode_is_shown_from_its_stored_data(env, fallback):
    memory = short(env)
    memory.endings()["seeds"][1:] = 99, -1
    film = Film(memory, ActionReplay(memory, find_env(env), ""))
    clips = [film.clip(episode) for episode in range(3)]
    assert [clip.origin for clip in clips] == ["verified re-run", fallback, fallback]
    frames = list(clips[1].frames)
    assert len(frames) == 10
    assert not np.array_equal(frames[0], frames[5])


def test_videos_of_chosen_episodes(gail):
    short("GAIL/Aim-v0").saveMemtoFile("demos")
    assert gail("replay", "demos", "--episodes", "0,2", "--video", "two.mp4")[0] == 0
    assert gail("replay", "demos", "--video", "all.gif")[0] == 0
    assert (frames_in("two.mp4"), Image.open("all.gif").n_frames) == (22, 33)
    assert ".mp4 or .gif" in gail("replay", "demos", "--video", "x.avi")[2]


def test_mujoco_is_filmed_without_a_display(launch):
    short("Hopper-v5").saveMemtoFile("demos")
    process = launch("replay", "demos", "--episodes", 0, "--video", "hop.mp4")
    assert process.communicate()[1] == ""
    assert frames_in("hop.mp4") == 11


def test_evaluate_films_the_policy(gail, cartpole_run):
    assert (
        gail("evaluate", cartpole_run, "--episodes", 2, "--max-steps", 9, "--video", "p.mp4")[0]
        == 0
    )
    assert frames_in("p.mp4") == 18
