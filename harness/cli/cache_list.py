"""What `cache list` shows."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime

from harness.environments import format_size
from harness.environments.cache import Usage
from harness.values.builds import KINDS

_SHARED = {"package": "shared packages", "extras": "extra packages", "symbols": "symbol tables"}


def cache_lines(entries: Sequence[Usage]) -> Iterator[str]:
    """The releases in order, then the rest, with each kind of small entry as one line."""
    for entry in sorted((entry for entry in entries if entry.kind not in _SHARED), key=_order):
        yield _line(entry.id, entry.kind, [entry])
    for kind, name in _SHARED.items():
        if alike := [entry for entry in entries if entry.kind == kind]:
            yield _line(name, str(len(alike)), alike)


def _order(entry: Usage) -> tuple[bool, list[int]]:
    return entry.kind not in KINDS, [int(number) for number in re.findall(r"\d+", entry.id)]


def _line(name: str, kind: str, entries: Sequence[Usage]) -> str:
    used = datetime.fromtimestamp(max(entry.last_used for entry in entries)).strftime("%Y-%m-%d %H:%M")
    return f"{name:<24} {kind:<10} {format_size(sum(entry.size for entry in entries)):>9}  last used {used}"
