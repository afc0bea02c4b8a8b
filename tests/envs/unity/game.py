"""The stand-in's game, and its scripted expert.

Move onto a token and grab it with the glove of its colour. Motion is in mouse units, up to 6
a step. A grab is forbidden on an episode's first decision, and one wrong glove always is.
No token starts in reach.
"""

import numpy as np

REACH, UNIT, MAX_MOTION, TIME_OUT = 0.2, 0.04, 6.0, 25
BRANCHES = (3, 2)
CAMERA = (12, 16, 3)


class Agent:
    """Agent n decides every 1st, 2nd or 3rd tick. Odd ones get a new, negative id each episode,
    and every fourth leaves for a while when its episode ends."""

    def __init__(self, number, rng):
        self.number, self.rng, self.period = number, rng, 1 + number % 3
        self.id, self.episodes, self.away_until = number, 0, 0
        self.begin()

    def begin(self):
        self.episodes += 1
        if self.number % 2:
            self.id = -(1000 * self.episodes + self.number)
        self.offset, self.colour = self.rng.uniform(-1, 1, 2), int(self.rng.integers(3))
        self.offset[0] += np.copysign(REACH, self.offset[0])
        self.decisions, self.reward, self.won = 0, 0.0, False
        self.choose_mask()

    def choose_mask(self):
        self.forbidden = np.zeros(sum(BRANCHES), bool)
        self.forbidden[(self.colour + self.rng.integers(1, 3)) % 3] = True
        self.forbidden[4] = self.decisions == 0

    @property
    def done(self):
        return self.won or self.decisions >= TIME_OUT

    def sensors(self):
        return [self.offset, np.eye(3)[self.colour]]

    def camera(self):
        image = np.zeros(CAMERA, np.uint8)
        row, column = ((self.offset.clip(-0.99, 0.99) + 1) / 2 * CAMERA[:2]).astype(int)
        image[row, column, self.colour] = 200 + self.decisions
        return image

    def entities(self):
        """The token and a decoy, in any of five slots."""
        slots = np.zeros((5, 3))
        slots[self.rng.permutation(5)[:2]] = [[*self.offset, 1], [*self.rng.uniform(-1, 1, 2), -1]]
        return slots

    def act(self, glove, grab, motion):
        """Return whether the action broke the mask."""
        broke = bool(self.forbidden[glove] or self.forbidden[3 + grab])
        self.won = bool(grab and glove == self.colour and np.hypot(*self.offset) < REACH)
        self.reward = 1.0 if self.won else -0.1 if grab else -0.02
        self.offset = self.offset - UNIT * np.clip(motion, -MAX_MOTION, MAX_MOTION)
        self.decisions += 1
        self.choose_mask()
        return broke


def expert(observation):
    offset, colour = observation[:2]
    grab = np.hypot(*offset) < 0.75 * REACH
    motion = np.clip(offset / UNIT, -MAX_MOTION, MAX_MOTION)
    return {"discrete": [int(np.argmax(colour)), int(grab)], "continuous": motion}
