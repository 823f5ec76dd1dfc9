"""From a folder, or a node id in one, to a repro."""

import contextlib
import os
import re
from collections.abc import Collection, Iterable
from importlib.util import decode_source
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from harness.errors import UsageError
from harness.repro import header as headers
from harness.repro import packages
from harness.repro.min_python import OLDEST, min_python
from harness.repro.project import metadata
from harness.repro.project.added import add_listed, from_options
from harness.repro.project.command import Command, parse_command
from harness.repro.project.dependencies import for_tests
from harness.repro.project.tree import Tree, read_tree
from harness.repro.traits import COMPILING_SECONDS, compiles_in
from harness.values.repro import ADDED, Header, Project, Repro

_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_IMPORT = re.compile(r"(?m)^(?:import|from) (\w+)")
_MOST_PARSED = 200  # files, to find the oldest Python of a project that doesn't say
_MOST_SHOWN = 5


def is_project(target: str, base: Path) -> bool:
    """A folder, or a node id."""
    name, is_node, _ = target.partition("::")
    path = base / os.path.expanduser(name)
    return bool(name) and (os.path.isdir(path) or (bool(is_node) and os.path.isfile(path)))


def is_test_file(path: Path) -> bool:
    """Whether it is among the tests of a project that says what it needs."""
    root = _root_above(path.resolve())
    return bool(_TEST_FILE.fullmatch(path.name)) and any((root / name).exists() for name in metadata.FILES)


def load_project(
    target: str, *, base: Path, out: Path, command: str | None, given: Header, dependencies: Iterable[str]
) -> Repro:
    """`given` and `dependencies` come from the command line. `out` is left out of the snapshot."""
    name, _, node = target.partition("::")
    path = (base / os.path.expanduser(name)).resolve()
    if command and not path.is_dir():
        raise UsageError(f"--command runs in a project's folder, which {target} is not")
    root = path if command else _root_above(path)
    label = path.name if path == root else "::".join(filter(None, [str(path.relative_to(root)), node]))
    try:
        left_out = [str(out.resolve().relative_to(root))] if out.resolve().is_relative_to(root) else []
        if left_out == ["."]:
            raise UsageError("--out is the project's own folder. Name a folder in it, or elsewhere")
        tree = read_tree(root, left_out)
        project = Project(str(root), tree.digest, tuple(left_out), selection=() if path == root else (label,))
        draft = Repro(label, "", given, target=_as_typed(path, node, base), project=project)
        return _complete(draft, tree, command, dependencies, base)
    except OSError as error:
        raise UsageError(f"can't read {error.filename}: {error.strerror}") from None
    except UsageError as error:
        raise UsageError(f"{root.name}: {error}") from None


def one_test(suite: Repro, test: str) -> Repro:
    """The row of one of a suite's tests. Its script is the test's file."""
    assert suite.project
    file = test.partition("::")[0]
    project = replace(suite.project, entry=file, selection=(), tests=(test,))
    inside = suite.project.selection[0] if suite.project.selection else ""
    root = suite.target.removesuffix(inside) if suite.target.endswith(inside) else ""
    target = suite.target if suite.project.command else str(PurePosixPath(root, test))
    script = _source(Path(project.root, file))
    return replace(suite, name=test, script=script, project=project, target=target, changes=())


def _root_above(path: Path) -> Path:
    folder = path if path.is_dir() else path.parent
    parents = [parent for parent in (folder, *folder.parents) if parent not in (Path.home(), *Path.home().parents)]
    marked = (
        parent
        for parent in parents
        if any((parent / marker).exists() for marker in (*metadata.FILES, "pytest.ini", "tox.ini", ".git"))
    )
    return next(marked, folder.parent if folder.name in ("test", "tests") else folder)


def _as_typed(path: Path, node: str, base: Path) -> str:
    """Never a path of this machine."""
    name = str(path.relative_to(base.resolve())) if path.is_relative_to(base.resolve()) else path.name
    return f"{name}::{node}" if node else name


def _complete(draft: Repro, tree: Tree, text: str | None, dependencies: Iterable[str], base: Path) -> Repro:
    assert draft.project
    root, changes = tree.root, list[str]()
    described = metadata.read_metadata(root)
    command = parse_command(text, described.scripts) if text else Command(pytest=True)
    sources = {name: _source(root / name) for name in tree.files if name.endswith(".py")}
    entry = _entry(command, draft.project, sources)
    if command.pytest and (draft.header.ranks or 1) > 1:
        raise UsageError("--ranks is for a script or a command. Tests start their own ranks")
    if tree.ignored:
        changes.append(f"Left out what .gitignore names: {', '.join(tree.ignored[:_MOST_SHOWN])}.")

    added = from_options(dependencies, base, changes)
    listed, groups = metadata.listed_in_files(root, changes)
    wanted = [*described.dependencies, *(each for each in listed if isinstance(each, str) or each.resolve() != root)]
    imported = _imported(sources, everywhere=not wanted, entry=entry)
    if command.pytest:
        wanted += for_tests(described.optional_dependencies | groups, imported)
    add_listed(added, wanted, described.name, changes)
    declared = packages.requirements(added.requirements, changes)
    own = {part.removesuffix(".py") for name in sources for part in name.split("/")} | added.modules
    undeclared = packages.well_known(imported - own, set(declared.values()), changes)

    env = command.env | draft.header.env
    compiles = any(map(compiles_in, sources.values()))
    header = replace(
        draft.header,
        args=command.args + draft.header.args,
        env={name: value for name, value in env.items() if name != "PYTHONPATH"},
        ranks=draft.header.ranks or command.ranks,
        timeout=COMPILING_SECONDS if compiles else draft.header.timeout,
    )
    headers.check(header)
    import_paths = [*_python_path(env.get("PYTHONPATH"), root), *metadata.import_roots(root)]
    oldest, newest = _pythons(described.requires_python, sources)
    return replace(
        draft,
        script=sources.get(entry, command.script),
        header=header,
        dependencies=tuple(sorted([*declared, *undeclared])),
        min_python=oldest,
        max_python=newest,
        files=added.files | {f"{ADDED}/{name}": data for name, data in metadata.dist_info(described).items()},
        changes=tuple(dict.fromkeys(changes)),
        project=replace(
            draft.project,
            import_paths=tuple(dict.fromkeys(import_paths)),
            entry=entry,
            compiles=compiles,
            pytest=command.pytest,
            command=text or "",
        ),
    )


def _source(path: Path) -> str:
    """Empty for a file that is not text. If anything imports that, Python will say so."""
    with contextlib.suppress(SyntaxError, UnicodeError, OSError):
        return decode_source(path.read_bytes())
    return ""


def _entry(command: Command, project: Project, sources: Collection[str]) -> str:
    entry = os.path.normpath(command.entry) if command.entry else ""
    selected = [name.partition("::")[0] for name in project.selection if ".py" in name]
    for file in filter(None, [entry, *selected]):
        if file not in sources:
            raise UsageError(f"it has no Python file {file}, or .gitignore leaves that out")
    if command.pytest and not selected and not any("test" in name for name in sources):
        raise UsageError('it has no tests for pytest. Say what to run: --command "python train.py"')
    return entry


def _imported(sources: dict[str, str], *, everywhere: bool, entry: str) -> set[str]:
    """The modules that are imported at the top of the files which are sure to run, or of all but examples."""
    sure = [entry] if entry else [name for name in sources if re.search(r"(^|/)(tests?/|test_|conftest)", name)]
    if everywhere:
        sure += [name for name in sources if not re.match(r"(examples?|docs?|benchmarks?|notebooks)/", name)]
    return {module for name in sure for module in _IMPORT.findall(sources[name])}


def _python_path(given: str | None, root: Path) -> list[str]:
    """All of one that was given. Of the one that we inherit, only what lies in the project."""
    found = []
    for text in filter(None, (os.environ.get("PYTHONPATH", "") if given is None else given).split(os.pathsep)):
        path = (Path(text) if given is None else root / text).resolve()
        if path.is_relative_to(root):
            found.append(str(path.relative_to(root)))
        elif given is not None:
            found.append(str(path))
    return found


def _pythons(requires_python: str, sources: dict[str, str]) -> tuple[str | None, str | None]:
    oldest, newest = headers.allowed_pythons(requires_python)
    for source in [] if requires_python else list(sources.values())[:_MOST_PARSED]:
        with contextlib.suppress(UsageError):  # a file that doesn't parse may never be imported
            oldest = max(oldest, min_python(source))
    return headers.python_name(oldest) if oldest > OLDEST else None, headers.python_name(newest) if newest else None
