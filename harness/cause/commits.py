"""Commits as `git log` prints them, and the command that asks for them."""

import re
import shlex
from collections.abc import Sequence

from harness.values.causes import Commit

FORMAT = "--format=%H%x1f%s%x1f%b%x1e"

_PULL_REQUEST = (
    re.compile(r"Pull Request resolved: \S+/pull/(\d+)"),  # the original's, in a cherry-pick
    re.compile(r"\(#(\d+)\)"),
    re.compile(r"^Merge pull request #(\d+)"),
)
_PICKED = re.compile(r"cherry.picked from commit ([0-9a-f]{7,40})")


def commits_in(log: str) -> list[Commit]:
    found = []
    for record in filter(str.strip, log.split("\x1e")):
        commit, title, body = record.strip("\n").split("\x1f", 2)
        searches = zip(_PULL_REQUEST, (body, title, title), strict=True)
        numbers = (int(match[1]) for pattern, text in searches if (match := pattern.search(text)))
        picked = _PICKED.search(body)
        remark = f"cherry-picked from {picked[1][:12]}" if picked else None
        found.append(Commit(commit, title, next(numbers, None), remark=remark))
    return found


def pathspec(file: str) -> str:
    """A repository may keep a package in a folder such as `src/`, and a compiled file may be known by name alone."""
    return f":(glob)**/{file}"


def log_command(before: str, after: str, files: Sequence[str]) -> str:
    """Releases are made from branches, so it leaves out what the earlier one had already picked."""
    return shlex.join(
        ["git", "log", "--cherry-pick", "--right-only", f"{before}...{after}", "--", *map(pathspec, files)]
    )
