from pathlib import Path

import gymnasium
import numpy as np
import pytest

from GAIL import GailError
from GAIL.envs.finding import find_env
from GAIL.spaces import ActionSpec
from GAIL.window.controls import RESERVED, read_controls
from GAIL.window.default_controls import _BUILT_IN, default_controls
from GAIL.window.devices import Devices
from GAIL.window.screen import pygame
from tests.toys import ACTIONS

HYBRID = ActionSpec(ACTIONS["hybrid"][0])


def controls_for(env):
    return default_controls(env, find_env(env).open().spaces.action)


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
    controls = default_controls(None, spec)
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
