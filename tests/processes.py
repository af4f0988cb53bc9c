"""Watches the processes that a test has started."""

import contextlib
import time
from pathlib import Path


def _status(folder):
    """The state and the parent."""
    with contextlib.suppress(OSError, ValueError):
        state, parent, *_ = (folder / "stat").read_text().rpartition(")")[2].split()
        return state, int(parent)
    return "X", 0


def has_ended(process_id):
    return _status(Path(f"/proc/{process_id}"))[0] in "XZ"


def children_of(process_id):
    return [int(folder.name) for folder in Path("/proc").glob("[0-9]*") if _status(folder)[1] == process_id]


def wait_until(condition):
    """Returns the condition's first true value. The limit only keeps a failing test from hanging."""
    limit = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < limit
        time.sleep(0.01)
    return value
