from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import GailError
from GAIL.envs.finding import find_env
from GAIL.spaces import ActionSpec
from GAIL.window.controls import RESERVED, Controls, read_controls
from GAIL.window.default_controls import _BUILT_IN, find_controls, guessed
from GAIL.window.devices import Devices
from GAIL.window.screen import pygame
from tests.toys import ACTIONS, Counter, Cue

HYBRID = ActionSpec(ACTIONS["hybrid"][0])


def controls_for(env, out=None):
    source = find_env(env)
    return find_controls(source, source.open(), None, out)


def test_every_classic_and_box2d_task_has_its_own_controls():
    specs = [
        s
        for s in gymnasium.registry.values()
        if "classic_control" in str(s.entry_point) or "box2d" in str(s.entry_point)
    ]
    for spec in {spec.name: spec for spec in specs}.values():
        assert controls_for(spec.id).controls in _BUILT_IN.values(), spec.id


def test_the_latest_key_wins_and_cartpole_holds_its_push():
    lander, pole = controls_for("LunarLander-v3"), controls_for("CartPole-v1")
    assert [
        lander.action(held)[0] for held in ({}, {"up": 1, "left": 1}, {"left": 1, "up": 1})
    ] == [0, 1, 2]
    assert lander.action({"up": 1}, np.array([False, True, False, True]))[0] == 1
    assert [pole.action(held)[0] for held in ({"right": 1}, {}, {"left": 1}, {})] == [1, 1, 0, 0]


@pytest.mark.parametrize("kind", ACTIONS)
def test_the_guess_reaches_every_choice_and_both_directions(kind):
    spec = ActionSpec(ACTIONS[kind][0])
    controls = Controls(guessed(spec), spec)
    names = [name for control in controls.controls for name in control.inputs]
    assert len(set(names) - set(RESERVED)) == len(names)
    rows = np.array([controls.action({name: 1}) for name in ["", *names]])
    assert [len(set(column)) for column in rows.T[: len(spec.branches)]] == spec.branches
    assert (np.ptp(rows[:, len(spec.branches) :], axis=0) >= 1).all()


def test_gamepad_events_drive_sticks_buttons_and_hats():
    devices, controls = Devices(), controls_for("GAIL/Aim-v0")
    for kind, fields in (
        (pygame.JOYAXISMOTION, {"axis": 3, "value": -0.5}),
        (pygame.JOYAXISMOTION, {"axis": 4, "value": 0.05}),
        (pygame.JOYHATMOTION, {"value": (1, 0)}),
        (pygame.JOYBUTTONDOWN, {"button": 0}),
        (pygame.JOYBUTTONUP, {"button": 0}),
    ):
        devices.handle(pygame.event.Event(kind, fields))
    np.testing.assert_allclose(controls.action(devices.levels()), [2, 1, -0.3, 0])
    devices.forget()
    np.testing.assert_allclose(controls.action(devices.levels()), [2, 0, -0.3, 0])


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        ("{inputs = {spcae = 1}}", "Did you mean 'space'"),
        ("{inputs = {p = 1}}", "recorder's own"),
        ("{inputs = {a = 2}}", "takes 0 to 1"),
        ("{inputs = {a = 'x'}}", "where a number belongs"),
        ("{keys = {a = 1}}", "unknown key 'keys'"),
        ("{}, {}", "needs 4"),
    ],
)
def test_a_bad_controls_file(first, cause):
    Path("keys.toml").write_text(f"action = [{first}, {{}}, {{}}, {{}}]")
    with pytest.raises(GailError, match=f"keys.toml.*{cause}"):
        read_controls(Path("keys.toml"), HYBRID)


class Arcade(Counter):
    action_space = gymnasium.spaces.Discrete(5)

    def get_action_meanings(self):
        return ["NOOP", "FIRE", "RIGHT", "RIGHTFIRE", "SELECT"]


class WithKeys(Arcade):
    def get_keys_to_action(self):
        return {("e",): 0, (" ",): 1, (ord("d"),): 2, ("d", " "): 3, "x": 4}


@pytest.mark.parametrize(("env", "right", "last"), [(Arcade, "right", "1"), (WithKeys, "d", "x")])
def test_controls_come_from_what_the_env_says(env, right, last):
    controls = controls_for(env, Path("demos"))
    held = [[], ["space"], [right], [right, "space"], ["space", "right"], [last]]
    assert [controls.action(dict.fromkeys(keys, 1))[0] for keys in held] == [0, 1, 2, 3, 3, 4]
    assert dict(controls.legend(False))["select"] == last
    assert not Path("demos").exists()


def test_controls_come_from_an_enum():
    controls = controls_for("minigrid:MiniGrid-Empty-5x5-v0")
    keys = ["", "left", "right", "up", "space"]
    assert [controls.action({key: 1})[0] for key in keys] == [6, 0, 1, 2, 5]


def test_a_guess_is_written_to_a_file_that_is_then_used():
    def env():
        return Cue(does="hybrid")

    guess, file = controls_for(env, Path("demos")), Path("demos/controls.toml")
    assert read_controls(file, HYBRID).controls == guess.controls
    file.write_text(file.read_text().replace("space = 1", "return = 1"))
    assert controls_for(env, Path("demos")).action({"return": 1})[0] == 1


@pytest.mark.parametrize(
    ("kind", "fields", "pressed"),
    [
        (pygame.MOUSEBUTTONDOWN, {"button": 1}, ["mouse_left"]),
        (pygame.JOYBUTTONDOWN, {"button": 2}, ["button_2"]),
        (pygame.JOYHATMOTION, {"value": (1, 0)}, ["hat_right"]),
        (pygame.JOYAXISMOTION, {"axis": 0, "value": 0.5}, []),
    ],
)
def test_any_button_can_take_over_but_a_drifting_stick_cannot(kind, fields, pressed):
    assert Devices().handle(pygame.event.Event(kind, fields)) == pressed
