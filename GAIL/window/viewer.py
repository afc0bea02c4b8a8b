"""The replay window."""

import time

import numpy as np

from GAIL.formatting import as_return
from GAIL.reports.film import Film
from GAIL.window.screen import Section, Window, pygame

_KEYS = [
    ("pause", "Space"),
    ("one step", "Right"),
    ("slower, faster", "-  +"),
    ("next episode", "N"),
    ("previous episode", "B"),
    ("from the start", "R"),
    ("close", "Esc"),
]
_EDITING_KEYS = [
    ("start here", "I"),
    ("end here", "O"),
    ("drop the episode", "X"),
    ("keep all of it", "U"),
]
_MOVES = {"n": 1, "b": -1, "r": 0}


class Viewer:
    def __init__(
        self, window: Window, film: Film, episodes: list[int], speed: float, edits: bool = False
    ) -> None:
        self._edits = edits
        self.kept: dict[int, range] = {}
        """The steps to keep of each edited episode, which are none if it is dropped."""
        self._window = window
        self._film = film
        self._episodes = episodes
        self._speed = speed
        self._paused = False

    def run(self) -> None:
        """Play the episodes in turn, until the last ends or the window is closed."""
        position = 0
        while position < len(self._episodes) and (move := self._play(position)) is not None:
            position = max(position + move, 0)

    def _play(self, position: int) -> int | None:
        """Return how many episodes to move on by, or None to close."""
        clip = self._film.clip(self._episodes[position])
        shown_at = time.monotonic()
        for step, frame in enumerate(clip.frames):
            self._window.show(frame)
            stepped = drawn = False
            while not stepped:
                # One at a time, so that each of several quick presses gets its own step.
                while not stepped and (event := pygame.event.poll()):
                    key = pygame.key.name(event.key) if event.type == pygame.KEYDOWN else ""
                    if event.type == pygame.QUIT or key in ("escape", "q"):
                        return None
                    if key in _MOVES:
                        return _MOVES[key]
                    self._edit(key, self._episodes[position], step)
                    stepped = self._on_key(key)
                if self._paused or not drawn:
                    sections = self._sections(position, step, clip.origin)
                    self._window.draw(sections)
                    drawn = True
                wait = shown_at + 1 / (clip.fps * self._speed) - time.monotonic()
                stepped |= not self._paused and wait <= 0
                time.sleep(0 if stepped else 0.015 if self._paused else min(wait, 0.015))
            shown_at = time.monotonic()
        return 1

    def _edit(self, key: str, episode: int, step: int) -> None:
        rows = self._film.slices[episode]
        whole = range(rows.stop - rows.start)
        kept = self.kept.get(episode) or whole
        step = min(step, whole[-1])
        edits = {
            "i": range(step, kept.stop if kept.stop > step else whole.stop),
            "o": range(kept.start if kept.start <= step else 0, step + 1),
            "x": range(0),
            "u": whole,
        }
        if self._edits and key in edits:
            self.kept[episode] = edits[key]

    def _on_key(self, key: str) -> bool:
        """Tell whether the key asks for a single step."""
        if key in ("space", "p"):
            self._paused = not self._paused
        elif key in ("-", "[-]", "=", "+", "[+]"):
            self._speed = min(max(self._speed * (0.5 if "-" in key else 2), 1 / 32), 32)
        elif key in ("right", "."):
            self._paused = True
            return True
        return False

    def _sections(self, position: int, step: int, origin: str) -> list[Section]:
        memory = self._film.memory
        episode = self._episodes[position]
        rows = self._film.slices[episode]
        row = rows.start + step
        action = np.ravel(memory.actions[row]) if row < rows.stop else np.zeros(0)
        earned = memory.rewards[rows.start : row].sum()
        status = [
            ("episode", f"{episode} ({position + 1} of {len(self._episodes)})"),
            ("step", f"{step:,} of {rows.stop - rows.start:,}"),
            ("return so far", f"{as_return(earned)}" if memory.record.rewards_known else "unknown"),
            ("action", " ".join(f"{value:.2g}" for value in action[:5]) or "none"),
            ("speed", "paused" if self._paused else f"{self._speed:.2g}x"),
            ("showing", origin),
        ]
        if self._edits:
            kept = self.kept.get(episode, range(rows.stop - rows.start))
            status.append(("keeping", f"steps {kept[0]:,} to {kept[-1]:,}" if kept else "nothing"))
        return [("Replay", status), ("Keys", _KEYS + _EDITING_KEYS * self._edits)]
