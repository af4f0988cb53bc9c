"""Splits preprocessed C++ into tokens that know their place in the user's source."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cuasc.diagnostics import Location
from cuasc.frontend.sources import Source

_LINE_MARKER = re.compile(r'^# (\d+) "((?:[^"\\\n]|\\.)*)"([ \d]*)\n', re.MULTILINE)
_TOKEN = re.compile(
    r"""^\#.*                                             # a pragma or a line marker
    | (?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\((?s:.*?)\)(?P=fence)"
    | (?:u8|[uUL])?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    | \.?\d(?:[eEpP][+-]|[\w.]|'\w)*
    | [\w$\x80-\xff]+
    | <<< | >>> | :: | -> | && | \S
    """,
    re.MULTILINE | re.VERBOSE | re.ASCII,
)
_OPENING, _CLOSING = "([{", ")]}"


@dataclass(slots=True)
class Token:
    text: str
    before: str  # white space and directives
    location: Location


class TokenStream:
    """The tokens of the user's files. System headers, ours among them, pass through untouched."""

    def __init__(self, preprocessed: bytes, source: Source) -> None:
        self.tokens: list[Token] = []
        self._pending: list[str] = []
        # Latin-1 keeps every byte as it is, and columns count bytes.
        pieces = _LINE_MARKER.split(preprocessed.decode("latin-1"))
        for line, spelled, flags, text in zip(*(pieces[start::4] for start in range(1, 5)), strict=True):
            if "3" in flags or spelled.startswith("<"):
                self._pending.append(f'# {line} "{spelled}"{flags}\n{text}')
                continue
            alias = source.alias_for(os.fsdecode(codecs.escape_decode(spelled.encode("latin-1"))[0]))
            self._pending.append(f'# {line} "{alias}"{flags}\n')
            self._split(text, Location(source.files[alias], int(line)))

    def _split(self, text: str, start: Location) -> None:
        line, end = start.line, 0
        for match in _TOKEN.finditer(text):
            if match[0].startswith("#"):
                continue
            gap = text[end : match.start()]
            line += gap.count("\n")
            column = match.start() - text.rfind("\n", 0, match.start())
            self.tokens.append(Token(match[0], "".join(self._pending) + gap, Location(start.file, line, column)))
            self._pending.clear()
            line += match[0].count("\n")
            end = match.end()
        self._pending.append(text[end:])

    def text_at(self, index: int) -> str:
        return self.tokens[index].text if 0 <= index < len(self.tokens) else ""

    def find(self, *texts: str) -> list[int]:
        return [index for index, token in enumerate(self.tokens) if token.text in texts]

    def level(self, index: int, step: int = 1) -> Iterator[int]:
        """Indices from `index` on, skipping what is inside brackets, up to the bracket that encloses `index`."""
        opening, closing = (_OPENING, _CLOSING)[::step]
        depth = 0
        while 0 <= index < len(self.tokens):
            text = self.tokens[index].text
            depth -= len(text) == 1 and text in closing
            if depth <= 0:
                yield index
            if depth < 0:
                return
            depth += len(text) == 1 and text in opening
            index += step

    def closing(self, index: int) -> int | None:
        """The bracket that closes the one at `index`."""
        *_, last = index, *self.level(index + 1)
        return last if self.text_at(last) == _CLOSING[_OPENING.index(self.text_at(index))] else None

    def render(self) -> bytes:
        return "".join([*(token.before + token.text for token in self.tokens), *self._pending]).encode("latin-1")
