"""A small aiming game with hybrid actions, and its scripted expert.

Put the crosshair on the drifting target and fire, while dodging the bombs that fall on you.
"""

from collections import OrderedDict
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from GAIL.arrays import Array

PIXELS = 48
AIM_SPEED = 0.12
MOVE_SPEED = 0.04
BOMB_SPEED = 0.03
TARGET_SPEED = 0.008
HIT_RADIUS = 0.07
BLAST_RADIUS = 0.09
SKY = (np.array([0.08, 0.08]), np.array([0.92, 0.72]))
"""The corners of the area for the target and the crosshair. x runs right and y down, in 0..1."""
GROUND = 0.92
_RED, _GREEN, _BLUE = np.eye(3)


class AimGame(gymnasium.Env[Array, dict[str, Any]]):
    """A hit scores 1, a miss -0.1, and being bombed -1.

    Actions: `move` (stay, left, right), `fire` (no, yes), and `aim`, the crosshair's motion. A shot
    goes where the crosshair was before it moved.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 15}  # noqa: RUF012
    _target: Array
    _drift: Array

    def __init__(self, pixels: bool = False, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._pixels = pixels
        self.observation_space = (
            spaces.Box(0, 255, (PIXELS, PIXELS, 3), np.uint8) if pixels else spaces.Box(-1, 1, (7,))
        )
        self.action_space = spaces.Dict(
            OrderedDict(
                move=spaces.Discrete(3), fire=spaces.Discrete(2), aim=spaces.Box(-1, 1, (2,))
            )
        )

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._player = 0.5
        self._crosshair = np.array([0.5, 0.4])
        self._fired = False
        self._new_target()
        self._new_bomb()
        return self._observe(), {}

    def step(self, action: dict[str, Any]) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        reward = 0.0
        self._fired = bool(action["fire"])
        if self._fired:
            hit = np.hypot(*(self._target - self._crosshair)) < HIT_RADIUS
            reward = 1.0 if hit else -0.1
            if hit:
                self._new_target()
        aim = np.minimum(np.maximum(action["aim"], -1), 1)
        self._crosshair = np.minimum(np.maximum(self._crosshair + AIM_SPEED * aim, SKY[0]), SKY[1])
        self._player = min(max(self._player + (0, -1, 1)[action["move"]] * MOVE_SPEED, 0.06), 0.94)
        self._target = self._target + self._drift
        self._drift[(self._target < SKY[0]) | (self._target > SKY[1])] *= -1
        self._bomb[1] += BOMB_SPEED
        if self._bomb[1] >= GROUND:
            reward -= float(abs(self._bomb[0] - self._player) < BLAST_RADIUS)
            self._new_bomb()
        return self._observe(), reward, False, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        frame = np.empty((384, 384, 3), np.float32)
        frame[:] = np.linspace((16, 20, 38), (44, 52, 84), len(frame))[:, None]
        frame[int((GROUND + 0.03) * len(frame)) :] = (70, 78, 96)
        ring = (255, 214, 90) if self._fired else (240, 244, 255)
        for centre, radius, hollow, colour in (
            (self._target, HIT_RADIUS, 0.0, (60, 190, 120)),
            (self._target, 0.045, 0.025, (225, 250, 235)),
            (self._bomb, 0.028, 0.0, (240, 84, 74)),
            ((self._player, GROUND), 0.045, 0.0, (90, 150, 255)),
            (self._crosshair, 0.04, 0.032, ring),
            (self._crosshair, 0.008, 0.0, ring),
        ):
            area, cover = _disc(len(frame), centre, radius, hollow)
            frame[area] += cover * (np.array(colour) - frame[area])
        return frame.astype(np.uint8)

    def _new_target(self) -> None:
        self._target = self.np_random.uniform(*SKY)
        angle = self.np_random.uniform(0, 2 * np.pi)
        self._drift = TARGET_SPEED * np.array([np.cos(angle), np.sin(angle)])

    def _new_bomb(self) -> None:
        x = min(max(self._player + self.np_random.uniform(-0.1, 0.1), 0.06), 0.94)
        self._bomb = np.array([x, 0.06])

    def _observe(self) -> Array:
        if not self._pixels:
            to_target = self._target - self._crosshair
            to_bomb = self._bomb[0] - self._player
            values = [*self._crosshair, *to_target, self._player, to_bomb, self._bomb[1]]
            return np.array(values, np.float32)
        frame = np.zeros((PIXELS, PIXELS, 3))
        for centre, radius, colour in (
            (self._bomb, 0.04, _RED),
            (self._target, 0.06, _GREEN),
            (self._crosshair, 0.04, _BLUE),
            ((self._player, GROUND), 0.05, _BLUE),
        ):
            area, cover = _disc(PIXELS, centre, radius)
            frame[area] += 255 * cover * colour
        return frame.astype(np.uint8)


def expert(observation: Array) -> dict[str, Any]:
    """Track the target, fire when on it, and step out from under the bomb."""
    if observation.ndim == 1:
        to_target = observation[2:4]
        player = observation[4]
        to_bomb = observation[5]
    else:
        sky = np.arange(PIXELS)[:, None] < 0.82 * PIXELS
        red, green, blue = observation.transpose(2, 0, 1).astype(np.float64)
        to_target = _centre(green) - _centre(blue * sky)
        player = _centre(blue * ~sky)[0]
        to_bomb = _centre(red)[0] - player
    move = 0
    if abs(to_bomb) < BLAST_RADIUS + 0.03:
        move = 1 if player + to_bomb > 0.5 else 2  # Towards the side with more room.
    return {
        "move": move,
        "fire": int(np.hypot(*to_target) < 0.8 * HIT_RADIUS),
        "aim": np.clip(to_target / AIM_SPEED, -1, 1).astype(np.float32),
    }


def _disc(
    size: int, centre: Any, radius: float, hollow: float = 0.0
) -> tuple[tuple[slice, ...], Array]:
    """Return the pixels around a disc or a ring, and how much of each it covers."""
    area = tuple(
        slice(max(int((c - radius) * size) - 1, 0), min(int((c + radius) * size) + 2, size))
        for c in centre[::-1]
    )
    y, x = (
        np.arange(at.start, at.stop) + 0.5 - c * size
        for at, c in zip(area, centre[::-1], strict=True)
    )
    distance = np.hypot(y[:, None], x)
    depth = np.minimum(radius * size - distance, distance - hollow * size if hollow else np.inf)
    return area, np.clip(depth + 0.5, 0, 1)[..., None]


def _centre(channel: Array) -> Array:
    positions = (np.arange(PIXELS) + 0.5) / PIXELS
    weighted = [channel.sum(0) @ positions, channel.sum(1) @ positions]
    return np.array([value / max(float(channel.sum()), 1) for value in weighted])


for _name, _pixels in (("GAIL/Aim-v0", False), ("GAIL/AimPixels-v0", True)):
    gymnasium.register(
        _name, f"{__name__}:AimGame", max_episode_steps=200, kwargs={"pixels": _pixels}
    )
