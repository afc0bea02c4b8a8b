"""A pygame window that shows a picture, with text around it."""

import os
import sys
from typing import Any, Self

from GAIL.arrays import Array
from GAIL.errors import InputError, require

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
pygame = require("pygame", "views", "A window")

_SIZE = (1000, 600)
_PANEL = 290
_MARGIN = 18
_BACKGROUND = (14, 16, 22)
_SIDE = (27, 31, 41)
_TEXT = (232, 235, 242)
_FAINT = (150, 158, 176)
_ACCENT = (255, 204, 92)
_GOOD = (84, 200, 140)
_BAD = (240, 110, 100)
CHART_STEPS = 120

Section = tuple[str, list[tuple[str, str]]]
"""A heading, and its rows of a label and a value."""


def check_display(alternatives: str) -> None:
    """Fail where no window can be seen."""
    headless = sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    if "SDL_VIDEODRIVER" in os.environ or not headless:
        try:
            pygame.display.init()
            if "SDL_VIDEODRIVER" in os.environ or pygame.display.get_driver() not in (
                "offscreen",
                "dummy",
            ):
                return
        except pygame.error:
            pass
    raise InputError(f"There is no display to open a window on. {alternatives}")


class Window:
    def __init__(self, title: str) -> None:
        pygame.display.init()
        pygame.font.init()
        pygame.display.set_caption(title)
        pygame.display.set_mode(_SIZE, pygame.RESIZABLE)
        self._small = pygame.font.Font(None, 22)
        self._large = pygame.font.Font(None, 84)
        self._medium = pygame.font.Font(None, 30)
        self._picture: Any = None
        self.chart: tuple[str, list[float], list[bool]] | None = None
        """A caption, values from -1 to 1, and which of them to mark. It is drawn on the picture."""
        self.marked = False
        """Whether the picture has a frame around it."""

    def __enter__(self) -> Self:
        # Gymnasium's envs shut all of pygame down when they close, which would end this window.
        self._quits = pygame.quit, pygame.display.quit
        pygame.quit = pygame.display.quit = lambda: None  # type: ignore[attr-defined]
        return self

    def __exit__(self, *error: object) -> None:
        pygame.quit, pygame.display.quit = self._quits  # type: ignore[attr-defined]
        pygame.display.quit()

    def show(self, picture: Array) -> None:
        """Set the picture that `draw` shows."""
        self._picture = pygame.surfarray.make_surface(picture.swapaxes(0, 1))

    def draw(self, sections: list[Section], banner: str = "", hint: str = "") -> None:
        screen = pygame.display.get_surface()
        stage = pygame.Rect(0, 0, max(screen.get_width() - _PANEL, 1), screen.get_height())
        screen.fill(_SIDE)
        screen.fill(_BACKGROUND, stage)
        if self._picture:
            place = self._picture.get_rect().fit(stage)
            screen.blit(pygame.transform.smoothscale(self._picture, place.size), place)
        if self.marked:
            pygame.draw.rect(screen, _ACCENT, stage, 5)
        if self.chart:
            self._draw_chart(screen, *self.chart)
        if banner:
            self._draw_banner(screen, stage, banner, hint)
        left = stage.right + _MARGIN
        right = screen.get_width() - _MARGIN
        y = _MARGIN
        room = screen.get_height() - _MARGIN - 37 * len(sections)
        pitch = min(max(room // sum(len(rows) for _, rows in sections), 13), 20)
        for heading, rows in sections:
            screen.blit(self._small.render(heading.upper(), True, _ACCENT), (left, y))
            y += 23
            for label, value in rows:
                name = self._small.render(label, True, _FAINT)
                text = self._fitted(value, right - left - name.get_width() - 10)
                screen.blit(name, (left, y))
                screen.blit(text, (right - text.get_width(), y))
                y += pitch
            y += 14
        pygame.display.flip()

    def _draw_chart(
        self, screen: Any, caption: str, values: list[float], marks: list[bool]
    ) -> None:
        card = pygame.Surface((2 * CHART_STEPS + 20, 84), pygame.SRCALPHA)
        card.fill((*_SIDE, 225))
        card.blit(self._small.render(caption, True, _TEXT), (10, 7))
        pygame.draw.line(card, _FAINT, (10, 52), (10 + 2 * CHART_STEPS, 52))
        for i, (value, mark) in enumerate(zip(values, marks, strict=True)):
            colour = _ACCENT if mark else _GOOD if value > 0 else _BAD
            pygame.draw.line(card, colour, (10 + 2 * i, 52), (10 + 2 * i, 52 - 25 * value), 2)
        screen.blit(card, (12, 12))

    def _draw_banner(self, screen: Any, stage: Any, banner: str, hint: str) -> None:
        band = pygame.Surface((stage.width, 124 if hint else 92), pygame.SRCALPHA)
        band.fill((*_BACKGROUND, 205))
        for font, text, y in ((self._large, banner, 48), (self._medium, hint, 98)):
            line = font.render(text, True, _TEXT)
            band.blit(line, line.get_rect(center=(stage.width // 2, y)))
        screen.blit(band, (0, stage.height - band.get_height()))

    def _fitted(self, text: str, width: int) -> Any:
        """Render text, cut from the left: the end of a path says most."""
        text = "".join(c if c.isprintable() else "?" for c in text[-200:])
        while len(text) > 4 and self._small.size(text)[0] > width:
            text = "..." + text[4:]
        return self._small.render(text, True, _TEXT)
