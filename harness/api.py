"""The Python API. Its results are the JSON's fields, as objects."""

import os
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import Any, TypedDict

import msgspec
from msgspec import Struct
from msgspec.structs import replace
from typing_extensions import Unpack

from harness import report
from harness.engine.options import Options
from harness.engine.questions import load_repros
from harness.engine.session import Session, open_session
from harness.errors import UsageError
from harness.progress import Progress
from harness.values.repro import DeviceChoice, Repro
from harness.values.results import Report

_Target = str | os.PathLike[str]


class Build(Struct, frozen=True):
    id: str
    source: str
    variant: str | None
    hash: str | None


class Cell(Struct, frozen=True):
    version: str
    verdict: str
    signature: str | None
    reason: str | None
    build: Build
    device: str
    fidelity: str


class Function(Struct, frozen=True):
    name: str
    file: str | None
    evidence: str


class Commit(Struct, frozen=True):
    hash: str
    title: str
    pull_request: int | None
    proved: bool


class Cause(Struct, frozen=True):
    proved: bool
    operator: str | None
    functions: tuple[Function, ...]
    commits: tuple[Commit, ...]
    stage: str | None


class Transition(Struct, frozen=True):
    kind: str
    previous: str
    version: str
    undecided_between: tuple[str, ...]
    previous_build: Build
    build: Build
    owner: str | None = None
    cause: Cause | None = None


class Symptom(Struct, frozen=True):
    kind: str
    text: str
    release: str | None
    shown: bool


class Result(Struct, frozen=True):
    name: str
    device: str
    status: str
    answer: str
    cells: tuple[Cell, ...]
    transitions: tuple[Transition, ...]
    symptom: Symptom | None = None
    other_changes: tuple[Transition, ...] = ()
    edits: tuple[str, ...] = ()
    tests: tuple["Result", ...] = ()  # from `bisect` of a project: its tests that change


class _Common(TypedDict, total=False):
    """The keyword arguments that every function takes. Each means what the option of its name does."""

    oldest: str | None  # --from
    newest: str | None  # --to
    versions: Iterable[str]
    device: DeviceChoice
    out: _Target
    index_url: str | None
    packages: Iterable[_Target]  # --with
    args: Iterable[str]
    env: dict[str, str]
    command: str | None
    ranks: int | None
    timeout: float | None
    sandbox: bool
    package: str | None
    torch: str | None
    slower_than: float | None
    larger_than: float | None


class _Hunt(_Common, total=False):
    bad: str | None
    good: str | None
    expect: str | None
    expect_error: bool | str
    expect_output: str | None


class _Document(Struct):
    repros: list[Result]


def bisect(repro: _Target, *, every_release: bool = False, **asked: Unpack[_Hunt]) -> Result:
    """Finds the releases that introduced and fixed the failure of a repro or a project, given by name or path."""
    return _bisect(repro, _options(asked, _Hunt.__annotations__), every_release=every_release)


def why(repro: _Target, *, git: _Target | None = None, every_release: bool = False, **asked: Unpack[_Hunt]) -> Result:
    """As `bisect`, and then finds each transition's cause. `git` is a clone in which to look for the commit."""
    options = replace(_options(asked, _Hunt.__annotations__), explain=True, git=Path(git) if git else None)
    return _bisect(repro, options, every_release=every_release)


def matrix(repros: Iterable[_Target] = (), **asked: Unpack[_Common]) -> list[Result]:
    """Runs the repros (default: all) on every release. Variants follow their repro, and a project its tests."""
    return _ask(_each(repros), _options(asked, _Common.__annotations__), Session.matrix)[1]


def _bisect(repro: _Target, options: Options, *, every_release: bool) -> Result:
    found, results = _ask(
        [repro], options, lambda session, loaded: session.bisect(loaded[0], every_release=every_release)
    )
    return replace(results[-1], tests=tuple(results[:-1])) if found.rows[-1].repro.is_suite else results[0]


def _options(asked: _Common, known: Collection[str]) -> Options:
    for name in asked.keys() - set(known):
        raise TypeError(f"unexpected keyword argument {name!r}")
    for ratio in asked.get("slower_than"), asked.get("larger_than"):
        if ratio is not None and not ratio > 1:
            raise UsageError("slower_than and larger_than take a number above 1.")
    versions, packages = asked.get("versions", ()), _each(asked.get("packages", ()))
    given: dict[str, Any] = {
        **asked,
        "versions": tuple(versions.split(",") if isinstance(versions, str) else versions),
        "packages": tuple(each if isinstance(each, str) else os.path.abspath(each) for each in packages),
        "args": tuple(asked.get("args", ())),
        "out": Path(asked.get("out", "reports")),
    }
    return Options(**given)


def _each(targets: Iterable[_Target]) -> Iterable[_Target]:
    return [targets] if isinstance(targets, str | os.PathLike) else targets


def _ask(
    targets: Iterable[_Target], options: Options, ask: Callable[[Session, list[Repro]], Report]
) -> tuple[Report, list[Result]]:
    if options.device not in ("auto", "cpu", "cuda", "simulated"):
        raise UsageError(f"There is no device {options.device!r}. Choose auto, cpu, cuda or simulated.")
    loaded = load_repros([os.fspath(target) for target in targets], options)
    with open_session(options, Progress()) as session:
        result = ask(session, loaded)
    report.write(result, options.out_dir)
    return result, msgspec.json.decode(report.as_json(result), type=_Document).repros
