"""The commits between a transition's two sides that touch its cause, from a clone."""

import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from harness import processes
from harness.cause import commits
from harness.cause.grafts import Grafter, Place, Tree
from harness.cause.reduction import Effect
from harness.engine.causes.lab import Lab, Side
from harness.engine.causes.python import Grafting
from harness.errors import SetupError, UsageError
from harness.values.causes import Cause, Commit, Function

_MOST_COMMITS = 30


class Clone:
    """It is only read."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        if self.git("rev-parse", "--git-dir") is None:
            raise UsageError(f"--git needs git and a clone, and `git rev-parse` fails in {folder}.")
        self._paths = functools.cache(lambda commit: self.lines("ls-tree", "-r", "--name-only", commit))

    def git(self, *arguments: str) -> str | None:
        done = processes.run(["git", "-C", self._folder, "-c", "log.showSignature=false", *arguments])
        return None if done.returncode else done.stdout

    def lines(self, *arguments: str) -> list[str]:
        return (self.git(*arguments) or "").splitlines()

    def commit_of(self, side: Side, subject: str) -> str:
        version = side.cell.version
        tags = [
            tag for tag in self.lines("tag") if re.fullmatch(rf"({re.escape(subject)}\W)?v?{re.escape(version)}", tag)
        ]
        for name in revision(side, subject), *tags:
            if found := self.git("rev-parse", "--verify", "--quiet", f"{name}^{{commit}}"):
                return found.strip()
        raise SetupError(f"the clone has neither the commit nor a tag of {side.label}; `git fetch --tags` may bring it")

    def log(self, *arguments: str) -> list[Commit]:
        return commits.commits_in(self.git("log", commits.FORMAT, *arguments) or "")

    def find(self, commit: str, file: str) -> str | None:
        """The shortest path that ends with `file`."""
        return min((path for path in self._paths(commit) if f"/{path}".endswith(f"/{file}")), key=len, default=None)

    def tree(self, commit: str) -> Tree:
        return Tree(lambda file: (path := self.find(commit, file)) and self.git("show", f"{commit}:{path}"))


def revision(side: Side, subject: str) -> str:
    """The commit that a build of torch names, or else the usual name of a release's tag."""
    commit = side.cell.info.facts.get("git", "") if side.cell.info and subject == "torch" else ""
    is_own = re.fullmatch(r"[0-9a-f]{7,40}", commit) and side.cell.build.source != "conda-forge"
    return commit if is_own else f"v{side.cell.version}"


def log_command(lab: Lab, cause: Cause) -> str | None:
    files = list(dict.fromkeys(function.file for function in cause.functions if function.file))
    before, after = (revision(side, lab.subject) for side in lab.sides)
    return commits.log_command(before, after, files) if files and before != after else None


def find_commits(lab: Lab, cause: Cause, clone: Clone) -> tuple[Commit, ...]:
    """Raises SetupError if the clone lacks a side."""
    lab.step("reading the history")
    before, after = (clone.commit_of(side, lab.subject) for side in lab.sides)
    found = []
    for side, tip in ("--right-only", after), ("--left-only", before):
        own = ["--cherry-pick", "--no-merges", side, f"{before}...{after}"]
        if cause.proof:
            touching = _touching_python(clone, own, [(one.file or "", one.name) for one in cause.functions])
        else:
            touching = _touching_compiled(clone, own, cause.functions, (before if tip == after else after, tip))
        for commit in touching[:_MOST_COMMITS]:
            remark = commit.remark if tip == after else f"only on the branch of {lab.before.label}"
            found.append(
                replace(commit, remark=remark, pull_request=commit.pull_request or _merged_by(clone, commit, tip))
            )
    if cause.proof:
        found = _proved(lab, cause, clone, found, after)
    return tuple(sorted(found, key=lambda commit: not commit.proved))


def _touching_python(clone: Clone, own: Sequence[str], places: Sequence[Place]) -> list[Commit]:
    found = []
    for commit in clone.log(*own, "--", *(commits.pathspec(path) for path, _ in places)):
        change = Grafter(clone.tree(f"{commit.hash}^"), clone.tree(commit.hash))
        if any(map(change.differs, places)):
            found.append(commit)
    return found


def _touching_compiled(
    clone: Clone, own: Sequence[str], functions: Sequence[Function], span: tuple[str, str]
) -> list[Commit]:
    """git finds a function by the line that begins it. Generated code has none, and so no commits."""
    found: dict[str, Commit] = {}
    for function in functions:
        name = function.name.rpartition("::")[2]
        if not re.fullmatch(r"\w+", name):
            continue
        where = [function.file] if function.file else ["*.c", "*.cc", "*.cpp", "*.cu", "*.cuh", "*.h"]
        begins = rf"^[A-Za-z_].*\b{name}\(|^{name}\("
        for line in clone.lines("grep", "-lE", begins, span[1], "--", *map(commits.pathspec, where))[:3]:
            path = line.partition(":")[2]
            lines = rf"-L:\b{name}(:{path}"
            changed = {commit.hash for commit in clone.log("--no-patch", lines, "..".join(span))}
            for commit in clone.log(*own, "--", path):
                if commit.hash in changed:
                    found.setdefault(commit.hash, replace(commit, remark=commit.remark or f"changes {name}"))
    return list(found.values())


def _merged_by(clone: Clone, commit: Commit, tip: str) -> int | None:
    """The pull request whose merge brought the commit, where its own message names none."""
    for merge in clone.log("--merges", "--ancestry-path", "--topo-order", "--reverse", f"{commit.hash}..{tip}"):
        was_there = clone.git("merge-base", "--is-ancestor", commit.hash, f"{merge.hash}^1") is not None
        if merge.pull_request and not was_there:
            return merge.pull_request
    return None


def _proved(lab: Lab, cause: Cause, clone: Clone, found: Sequence[Commit], after: str) -> list[Commit]:
    """The newest commit at which the grafted functions go from one side's behaviour to the other's is the one."""
    assert cause.proof
    host, donor = lab.sides if cause.proof.host == lab.before.label else reversed(lab.sides)
    grafting = Grafting(lab, host, donor)
    places = [(function.file or "", function.name) for function in cause.functions]
    like: dict[Side, Effect] = {host: "unchanged", donor: "flipped"}

    def behaves_as(commit: str, side: Side) -> bool:
        tree = clone.tree(commit)
        if any(tree.text(path) is None for path, _ in places):
            return False
        return grafting.effect(grafting.grafter_from(tree).graft(places)) == like[side]

    lab.step("grafting commits")
    brought = (one for one in found if clone.git("merge-base", "--is-ancestor", one.hash, after) is not None)
    turning = (one for one in brought if behaves_as(one.hash, lab.after) and behaves_as(f"{one.hash}^", lab.before))
    proved = list(itertools.islice(turning, 1))
    return [replace(commit, proved=commit in proved) for commit in found]
