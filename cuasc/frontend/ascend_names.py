"""Reads the list of Ascend's own names."""

from __future__ import annotations

import functools
import re
from pathlib import Path
from typing import NamedTuple

MEMBERS = "members"
_SECTION = re.compile(r"^\[(.+) \| (.*)\]$([^\[]*)", re.MULTILINE)


class Section(NamedTuple):
    title: str
    scope: str  # a namespace, `MEMBERS`, or empty for global names
    names: list[str]


@functools.cache
def sections() -> list[Section]:
    text = Path(__file__).with_suffix(".txt").read_text()
    return [Section(title, scope, names.split()) for title, scope, names in _SECTION.findall(text)]


def is_documented(name: str, as_member: bool) -> bool:
    return any(name in section.names and (as_member or section.scope != MEMBERS) for section in sections())
