"""A self-contained HTML page. All text goes through `escape` here, and nowhere else makes HTML."""

import base64
import re
from html import escape
from pathlib import Path

from GAIL.errors import InputError
from GAIL.files import check_writable

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2230; background: #f4f5f8; margin: 0 }
main { max-width: 1000px; margin: 0 auto; padding: 32px 20px 64px }
h1 { font-size: 28px; margin: 0 0 20px; overflow-wrap: anywhere }
h2 { font-size: 19px; margin: 32px 0 10px }
p { margin: 0 0 10px; color: #4a5366 }
img { display: block; box-sizing: border-box; max-width: 100%; border-radius: 8px;
      background: #fff; padding: 12px }
.tiles { display: flex; flex-wrap: wrap; gap: 12px }
.tiles div { flex: 1 1 130px; background: #fff; border-radius: 8px; padding: 12px 16px;
             color: #4a5366; font-size: 14px }
.tiles b { display: block; font-size: 24px; color: #1c2230 }
.note { background: #fff6e3; border-left: 4px solid #e08a1e; border-radius: 4px; color: inherit;
        padding: 10px 14px; white-space: pre-wrap; overflow-wrap: anywhere }
.note.good { background: #e7f6ef; border-color: #2f9e74 }
table { width: 100%; border-collapse: collapse; background: #fff; border-radius: 8px }
th, td { text-align: left; padding: 6px 16px; vertical-align: top; overflow-wrap: anywhere }
th { width: 200px; color: #4a5366; font-weight: normal }
.grid { margin-bottom: 10px }
.grid th { width: auto; font-size: 14px }
code { background: #1c223012; border-radius: 4px; padding: 1px 4px; font-size: 90% }
tr + tr { border-top: 1px solid #eceef2 }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def check_page_path(path: Path) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"This is an HTML page, and would replace {path}. End --out in .html.")
    check_writable(path.parent)


def _prose(text: str) -> str:
    """Messages are written for a terminal, with commands between backticks."""
    return re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(text))


class Page:
    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._parts = [f"<h1>{self._title}</h1>"]

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def paragraph(self, text: str) -> None:
        self._parts.append(f"<p>{_prose(text)}</p>")

    def notes(self, warnings: list[str], otherwise: str) -> None:
        self._parts += [f'<p class="note">{_prose(text)}</p>' for text in warnings]
        if not warnings:
            self._parts.append(f'<p class="note good">{escape(otherwise)}</p>')

    def tiles(self, figures: dict[str, str]) -> None:
        tiles = "".join(f"<div><b>{escape(v)}</b>{escape(k)}</div>" for k, v in figures.items())
        self._parts.append(f'<div class="tiles">{tiles}</div>')

    def table(self, rows: dict[str, object]) -> None:
        cells = (f"<tr><th>{escape(k)}</th><td>{escape(str(v))}</td></tr>" for k, v in rows.items())
        self._parts.append(f"<table>{''.join(cells)}</table>")

    def grid(self, rows: list[list[str]]) -> None:
        """Add a table whose first row is its header."""
        tags = ["th", *["td"] * len(rows[1:])]
        lines = (
            "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in row)
            for tag, row in zip(tags, rows, strict=True)
        )
        self._parts.append(f'<table class="grid"><tr>{"</tr><tr>".join(lines)}</tr></table>')

    def image(self, data: bytes, description: str, kind: str = "png") -> None:
        source = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
        self._parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def html(self) -> str:
        page = (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
            f"<title>{self._title}</title><style>{_STYLE}</style></head>\n"
            "<body><main>\n" + "\n".join(self._parts) + "\n</main></body></html>\n"
        )
        return page.encode(errors="replace").decode()  # A file name may not be valid Unicode.
