"""From what the user typed on the command line to a repro."""

import difflib
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from importlib.util import decode_source
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from harness import paths
from harness.errors import UsageError
from harness.repro import defaults, gaps, names, packages, spellings
from harness.repro import header as headers
from harness.repro.cases import with_every_case
from harness.repro.forms import Intake, take_in
from harness.repro.inputs import Inputs, folders_written_in
from harness.repro.last_step import add_last_step, failing_code, missing_step
from harness.repro.launchers import arguments_in, launch_in
from harness.repro.min_python import OLDEST, min_python
from harness.repro.project import is_project, is_test_file, load_project
from harness.repro.project.added import Added, from_options
from harness.repro.reach import never_called
from harness.repro.syntax import parse, printable
from harness.repro.testcases import call_tests
from harness.repro.traits import COMPILING_SECONDS, compiles_in
from harness.repro.wording import NOW_AND_THEN, OF_ROUNDING, VARIES, faults_a_message
from harness.values.repro import Header, Repro

MAX_FILE_BYTES = 64 << 20  # a notebook carries its images
SUFFIXES = (".py", ".md", ".ipynb")
# In a report that says so, a folder that is not there may be the point.
_MISSING_PATH = re.compile(
    r"(?i)no such file or dir|\b(path|folder|directory) (does ?n[o']t exist|is missing)"
    r"|\b(non-?existent|missing) (path|folder|directory)"
)


def load(
    target: str,
    *,
    base: Path,
    name: str | None = None,
    args: Iterable[str] = (),
    env: Mapping[str, str] = {},
    dependencies: Iterable[str] = (),
    confirm: Callable[[str], bool] | None = None,
    ranks: int | None = None,
    command: str | None = None,
    out: Path = Path("reports"),
    keep_gpu: bool = False,
) -> Repro:
    """Loads a path relative to `base`, a name in a library, "-" for standard input, a project, or an issue's URL.

    `args`, `env` and `dependencies` add to the header's. An issue's code is returned only if `confirm` agrees to it.
    With `keep_gpu`, a report's code stays on the GPU even where its words blame the CPU.
    """
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,99}", name):
        raise UsageError(f"{name!r} can't name a repro: use letters, digits, '_', '-' and '.'")
    given = Header(args=tuple(args), env=dict(env), ranks=ranks)
    as_project = partial(load_project, target, base=base, out=base / out, given=given, dependencies=dependencies)
    if command or (is_project(target, base) and not _in_library(target, base)):
        return as_project(command=command)
    changes: list[str] = []
    added = from_options(dependencies, base, changes)
    draft = Repro(name or "", "", given, tuple(added.requirements), files=added.files, changes=tuple(changes))
    if re.match(r"https?://|(www\.)?github\.com/", target):
        return _load_issue(target, draft, confirm, keep_gpu=keep_gpu)
    path = None if target == "-" else _find(target, base)
    label = path.name if path else "standard input"
    try:
        if path is None:
            text = _read(sys.stdin.buffer)
            draft = replace(draft, name=name or "stdin", script=text, target="-")
            return _build(draft, "", base, keep_gpu=keep_gpu)
        with path.open("rb") as file:
            text = _read(file)
        in_library = path.suffix == ".py" and any(path.parent.resolve() == each.resolve() for each in _libraries(base))
        draft = replace(draft, name=name or path.stem, script=text, target=path.stem if in_library else label)
        return _build(draft, path.suffix.lower(), path.parent, path, keep_gpu=keep_gpu)
    except OSError as error:
        raise UsageError(f"can't read {error.filename or label}: {error.strerror}") from None
    except UsageError as error:
        if path and is_test_file(path):  # it can't stand alone
            return as_project(command=None)
        raise _within(label, error) from None


def library(base: Path) -> list[Repro]:
    """Every repro in `base/repros` if there is such a folder, and otherwise those that are shipped."""
    files = _listing(_libraries(base)[0])
    repros = {file: load(str(file.absolute()), base=base) for file in files if file.suffix == ".py"}
    used = {name for repro in repros.values() for name in repro.files}
    stems = {file.stem for file in repros}
    for file in files:
        if file.stem not in stems and file.name not in used:
            repros[file] = load(str(file.absolute()), base=base)
    return [repro for file, repro in sorted(repros.items()) if file.name not in used]


def rows(repro: Repro) -> list[Repro]:
    """The repro, then one for each of its variants."""
    header = repro.header
    found = [repro]
    for variant in header.variants:
        device = variant.device or header.device
        applied = replace(
            header,
            args=header.args + variant.args,
            env=header.env | variant.env,
            device=device,
            fidelity=None if device == "cpu" else header.fidelity,
            reported=(),
            variants=(),
        )
        found.append(replace(repro, header=applied, variant=variant.name))
    return found


def _libraries(base: Path) -> list[Path]:
    return [folder for folder in (base / "repros", paths.shipped_repros()) if folder.is_dir()]


def _listing(folder: Path) -> list[Path]:
    def is_repro(file: Path) -> bool:
        helper = file.name.startswith((".", "_")) or file.stem.lower() in ("readme", "conftest")
        return file.suffix in SUFFIXES and not helper and file.is_file()

    return sorted(filter(is_repro, folder.iterdir()), key=lambda file: (SUFFIXES.index(file.suffix), file.name))


def _in_library(target: str, base: Path) -> Path | None:
    files = (file for folder in _libraries(base) for file in _listing(folder))
    return next((file for file in files if target in (file.stem, file.name)), None)


def _find(target: str, base: Path) -> Path:
    path = base / os.path.expanduser(target)
    if os.path.exists(path) and not path.is_dir():
        return path
    if file := _in_library(target, base):
        return file
    known = [file for folder in _libraries(base) for file in _listing(folder)]
    folder = os.path.dirname(target)
    beside = [os.path.join(folder, file.name) for file in _listing(path.parent)] if os.path.isdir(path.parent) else []
    close = difflib.get_close_matches(target, [*(file.stem for file in known), *beside], n=1)
    raise UsageError(f"there is no file or repro named {target!r}" + (f"; did you mean {close[0]!r}?" if close else ""))


def _read(file: BinaryIO) -> str:
    data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise UsageError(f"it is larger than the limit of {MAX_FILE_BYTES >> 20} MB")
    if b"\0" in data:
        raise UsageError("it has NUL bytes, so it is not UTF-8 text; save it again with that encoding")
    try:
        return decode_source(data)
    except (SyntaxError, UnicodeError):
        raise UsageError("it is not UTF-8 text; save it again with that encoding") from None


def _load_issue(url: str, draft: Repro, confirm: Callable[[str], bool] | None, *, keep_gpu: bool) -> Repro:
    from harness.repro.github import fetch

    issue = fetch(url)
    try:
        titled = replace(draft.header, title=issue.title)
        draft = replace(draft, name=draft.name or issue.name, script=issue.body, header=titled, target=issue.url)
        repro = _build(draft, ".md", keep_gpu=keep_gpu)
    except UsageError as error:
        raise _within(issue.url, error) from None
    links = tuple(dict.fromkeys((issue.url, *repro.header.links)))
    repro = replace(repro, header=replace(repro.header, title=repro.header.title or issue.title, links=links))
    if confirm is None or not confirm(printable(headers.with_header(repro))):
        raise UsageError(f"the code of {issue.url} was not confirmed, so nothing was run")
    return repro


def _within(label: str, error: UsageError) -> UsageError:
    return UsageError(f"{label}{', ' if str(error).startswith('line ') else ': '}{error}")


def _with_reported(header: Header, intake: Intake) -> Header:
    """The header, with what the text says wherever the header is silent."""
    seen = intake.seen_on
    bad = header.bad or (seen.bad if seen.bad != header.good else None)
    return replace(
        header,
        symptom=header.symptom if headers.symptom_keys(header) else intake.symptom,
        bad=bad,
        good=header.good or (seen.good if seen.good != bad else None),
        seen_with=header.seen_with or seen.set_up,
    )


def _with_ranks(header: Header, draft: Repro, intake: Intake, changes: list[str]) -> Header:
    """The option beats the header, which beats a launcher's line in the text."""
    if ranks := intake.ranks or draft.header.ranks or header.ranks:
        return replace(header, ranks=ranks)
    starts_its_own = re.search(r"\b(spawn|start_processes|Process|elastic_launch)\(", intake.script)
    launch = None if starts_its_own else launch_in(draft.script)
    if launch is None:
        return header
    with_args = f", with the arguments {shlex.join(launch.args)}" if launch.args and not header.args else ""
    changes.append(f"It runs as {launch.ranks} rank{'s' * (launch.ranks > 1)}{with_args}, as its launcher's line says.")
    return replace(header, ranks=launch.ranks, args=header.args or launch.args)


def _with_arguments(header: Header, draft: Repro, intake: Intake, changes: list[str]) -> Header:
    """The text's, where the code reads some and neither an option nor the header gives any."""
    reads_them = re.search(r"\b(argv|parse_(known_)?args)\b", intake.script)
    args = arguments_in(draft.script) if reads_them and not (intake.is_bare or header.args) else ()
    if args:
        changes.append(f"It runs with the arguments {shlex.join(args)}, as the report says.")
    return replace(header, args=header.args or args)


def _with_variables(header: Header, intake: Intake, changes: list[str]) -> Header:
    """The text's, where neither an option, the header nor the code sets them."""
    added = {name: value for name, value in intake.variables.items() if name not in header.env}
    added = {name: value for name, value in added.items() if not re.search(f"""["']{name}["']""", intake.script)}
    changes += [f"It runs with {name}={value}, as the report says." for name, value in added.items()]
    return replace(header, env=added | header.env)


def _line_of_error(text: str, intake: Intake) -> int | None:
    """Where the code uses the attribute that is reported missing, or else where the error is pasted after code."""
    if intake.symptom is None or intake.symptom.kind != "exception":
        return None
    code = intake.script.split("\n")
    start = next(index for index, line in enumerate(code) if line.strip())
    missing = re.search(r"has no attribute '(\w+)'", intake.symptom.text)
    wanted, lines = (f".{missing[1]}", code) if missing else (intake.symptom.text, text.split("\n"))
    return next((index + 1 for index in range(start, len(lines)) if wanted in lines[index]), None)


def _completed(draft: Repro, intake: Intake, changes: list[str]) -> str:
    """The script with what it lacks in order to run. Only a report's is mended beyond its tests and imports."""
    if intake.is_bare:
        return names.complete(call_tests(intake.script, changes), changes)
    symptom, words = intake.symptom, f"{draft.header.title or ''}\n{draft.script}"
    script = call_tests(add_last_step(intake.script, draft.script, symptom, changes), changes)
    if symptom:  # it will show whether the CPU was meant
        script = gaps.with_device(script, words, changes)
    if not (symptom and symptom.kind == "output"):
        script = gaps.with_optimizer(script, changes)
    script = gaps.with_parameters(script, changes)
    script = gaps.with_named_imports(script, words, changes)
    script = gaps.with_own_superclass(script, changes)
    script = gaps.with_meant_variables(script, changes)
    script = names.complete(script, changes, stops_at=_line_of_error(draft.script, intake))
    script = spellings.with_plain_constants(script, symptom, changes)
    script = spellings.with_lasting_names(script, symptom, changes)
    script = spellings.with_self_by_position(script, symptom, changes)
    script = spellings.without_empty_options(script, symptom, changes)
    script = spellings.with_late_modules(script, symptom, changes)
    script = spellings.with_optional_imports(script, words, changes)
    if not defaults.may_be_the_fix(symptom, intake.opening):
        script = defaults.with_old_defaults(script, intake.seen_on.bad, intake.opening, changes)
    script = with_every_case(script, words, symptom, changes)
    if not symptom and (idle := never_called(parse(script))):
        raise UsageError(f"the report's code defines {idle[0]}() and never calls it. Add a call, with its inputs")
    return script


def _build(draft: Repro, suffix: str, folder: Path | None = None, path: Path | None = None, *, keep_gpu: bool) -> Repro:
    """Completes a draft, which holds the user's text and what was given on the command line."""
    changes = list(draft.changes)
    title, has_packages = draft.header.title or "", bool(draft.dependencies)
    intake = take_in(draft.script, suffix, changes, title, keep_gpu=keep_gpu, keep_peers=has_packages)
    metadata = headers.read(intake.script)
    header = _with_reported(metadata.header, intake)
    header = replace(header, args=header.args + draft.header.args, env=header.env | draft.header.env)
    header = _with_ranks(header, draft, intake, changes)
    header = _with_arguments(header, draft, intake, changes)
    header = _with_variables(header, intake, changes)
    headers.check(header)
    script = _completed(draft, intake, changes)

    files: dict[str, bytes] = {}
    sources = {"": script}
    local = Added(files=draft.files).modules
    if folder is not None:
        inputs = Inputs(folder, path, changes)
        files = inputs.collect(script, header)
        sources |= inputs.modules
        local |= inputs.importable
    for name, code in intake.modules.items():
        files[f"{name}.py"] = code.encode()
        sources[f"{name}.py"] = code
        local |= {name}
    if not intake.is_bare and not _MISSING_PATH.search(draft.script):
        files |= folders_written_in(script, files, changes)
    declared = packages.requirements((*metadata.dependencies, *draft.dependencies), changes)
    added = packages.undeclared(sources, set(declared.values()), local, changes)
    added = packages.as_reported(added, intake.opening, changes)
    python = max(metadata.min_python, *map(min_python, sources.values()))
    if metadata.max_python and python > metadata.max_python:
        raise UsageError(f"its code needs Python {headers.python_name(python)}, which requires-python does not allow")
    if not metadata.has_timeout and any(map(compiles_in, sources.values())):
        header = replace(header, timeout=COMPILING_SECONDS)
    return replace(
        draft,
        script=script,
        header=header,
        dependencies=tuple(sorted([*declared, *added])),
        min_python=headers.python_name(python) if python > OLDEST else None,
        max_python=headers.python_name(metadata.max_python) if metadata.max_python else None,
        files=files | draft.files,
        changes=tuple(dict.fromkeys(changes)),
        whole_graph=intake.whole_graph,
        topic=intake.topic,
        about_docs=intake.about_docs,
        faults_docs=intake.faults_docs,
        cited_docs=intake.cited_docs,
        about_wording=faults_a_message(intake.opening),
        failing_code=failing_code(script, draft.script),
        missing_step="" if intake.is_bare else missing_step(script, draft.script, intake.opening),
        caveats=intake.caveats,
        about_variation=VARIES.search(intake.opening) is not None,
        about_rounding=OF_ROUNDING.search(intake.opening) is not None,
        intermittent=NOW_AND_THEN.search(intake.opening) is not None,
    )
