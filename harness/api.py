"""The Python API. Its results are the JSON's fields, as objects."""

import os
from collections.abc import Callable, Iterable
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


class Transition(Struct, frozen=True):
    kind: str
    previous: str
    version: str
    undecided_between: tuple[str, ...]
    previous_build: Build
    build: Build
    owner: str | None = None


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


class Running(TypedDict, total=False):
    """The keyword arguments that every function takes. Each means what the option of its name does."""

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


class _Document(Struct):
    repros: list[Result]


def bisect(
    repro: _Target,
    *,
    oldest: str | None = None,
    newest: str | None = None,
    versions: Iterable[str] = (),
    bad: str | None = None,
    good: str | None = None,
    expect: str | None = None,
    expect_error: bool | str = False,
    expect_output: str | None = None,
    every_release: bool = False,
    device: DeviceChoice = "auto",
    out: _Target = "reports",
    index_url: str | None = None,
    **running: Unpack[Running],
) -> Result:
    """Finds the releases that introduced and fixed the failure of a repro or a project, given by name or path."""
    options = _options(
        running, oldest=oldest, newest=newest, versions=_listed(versions), device=device, out=Path(out),
        index_url=index_url, bad=bad, good=good, expect=expect, expect_error=expect_error, expect_output=expect_output,
    )  # fmt: skip
    found, results = _ask(
        [repro], options, lambda session, loaded: session.bisect(loaded[0], every_release=every_release)
    )
    project = found.rows[-1].repro.project
    return replace(results[-1], tests=tuple(results[:-1])) if project and project.is_suite else results[0]


def matrix(
    repros: Iterable[_Target] = (),
    *,
    oldest: str | None = None,
    newest: str | None = None,
    versions: Iterable[str] = (),
    device: DeviceChoice = "auto",
    out: _Target = "reports",
    index_url: str | None = None,
    **running: Unpack[Running],
) -> list[Result]:
    """Runs the repros (default: all) on every release. Variants follow their repro, and a project its tests."""
    options = _options(
        running, oldest=oldest, newest=newest, versions=_listed(versions), device=device, out=Path(out),
        index_url=index_url,
    )  # fmt: skip
    return _ask([repros] if isinstance(repros, str | os.PathLike) else repros, options, Session.matrix)[1]


def _options(running: Running, **given: Any) -> Options:
    if unknown := sorted(running.keys() - Running.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    for name in "slower_than", "larger_than":
        if (ratio := running.get(name)) is not None and not (isinstance(ratio, int | float) and ratio > 1):
            raise UsageError(f"{name} must be a number above 1.")
    packages = running.get("packages", ())
    listed = [packages] if isinstance(packages, str | os.PathLike) else packages
    named = tuple(each if isinstance(each, str) else os.path.abspath(each) for each in listed)
    given.update(running, packages=named, args=tuple(running.get("args", ())))
    return Options(**given)


def _listed(versions: Iterable[str]) -> tuple[str, ...]:
    return tuple(versions.split(",") if isinstance(versions, str) else versions)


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
