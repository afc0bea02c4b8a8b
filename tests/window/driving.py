"""Lets a test keep pace with a window."""

from pathlib import Path

import gymnasium

from tests.toys import wait_for


class Watched(gymnasium.Wrapper):
    """Notes each step and picture in a file, so that a test can keep pace with the window."""

    def __init__(self, env, steps, render_mode=None):
        super().__init__(gymnasium.make(env, max_episode_steps=steps, render_mode=render_mode))

    def step(self, action):
        self.note("s")
        return super().step(action)

    def render(self):
        self.note("r")
        return super().render()

    def note(self, letter):
        with open("trace", "a") as file:
            file.write(letter)


ENV = "tests.window.driving:Watched"


def count(letter):
    return Path("trace").read_text().count(letter) if Path("trace").exists() else 0


def packs():
    return len(list(Path("demos").glob("*.npz")))


def focus(screen, process):
    window = wait_for(lambda: screen(f"search --onlyvisible --pid {process.pid}"), 40)
    screen(f"windowfocus --sync {window}")
