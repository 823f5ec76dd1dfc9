"""Puts units of one release's source (the donor) into another's (the host), with what they need that it lacks."""

import ast
import difflib
import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from harness.cause.units import SourceFile, Span, Unit, attributes_in, dotted_names_in, lines_of, names_in

Place = tuple[str, str]  # a file, such as "torch/optim/adamw.py", and the name of a unit in it
_Edit = tuple[Span, int, list[str]]  # the host's lines, a rank among the edits at one line, and what goes there

_WHOLE_FILE = ""
_LAZY_ANNOTATIONS = "import annotations"


class Tree:
    """One version's Python files. `read` gives the text of one, or None."""

    def __init__(self, read: Callable[[str], str | None]) -> None:
        self.text = functools.cache(read)
        self._files: dict[str, SourceFile] = {}

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            self._files[path] = SourceFile(self.text(path) or "")
        return self._files[path]

    def unit(self, place: Place) -> Unit | None:
        return self.file(place[0]).units.get(place[1])

    def path_of(self, module: str) -> str | None:
        stem = module.replace(".", "/")
        return next((path for path in (f"{stem}/__init__.py", f"{stem}.py") if self.text(path) is not None), None)


class Grafter:
    """`related` are the files in which to look for an attribute that a grafted unit uses and the host lacks."""

    def __init__(self, host: Tree, donor: Tree, related: Iterable[str] = ()) -> None:
        self.host, self.donor, self._related = host, donor, sorted(related)
        self._needs = functools.cache(lambda place: list(self._find_needs(place)))

    def differs(self, place: Place) -> bool:
        mine, theirs = self.host.unit(place), self.donor.unit(place)
        return (mine and mine.essence) != (theirs and theirs.essence)

    def with_needs(self, places: Iterable[Place]) -> list[Place]:
        """Those that differ, and then all that they bring."""
        taken = dict.fromkeys(place for place in places if self.differs(place))
        waiting = list(taken)
        while waiting:
            needed = [place for place in self._needs(waiting.pop()) if place not in taken]
            taken.update(dict.fromkeys(needed))
            waiting += needed
        return list(taken)

    def graft(self, places: Iterable[Place]) -> dict[str, str]:
        """The new text of each file that changes."""
        by_file = defaultdict(list)
        for path, name in self.with_needs(places):
            by_file[path].append(name)
        return {path: self._rewritten(path, names) for path, names in sorted(by_file.items())}

    def patch(self, files: dict[str, str]) -> str:
        """For `patch -p1`, in the folder that holds the package."""
        lines: list[str] = []
        for path, new in files.items():
            old = self.host.text(path)
            source = "/dev/null" if old is None else f"a/{path}"
            lines += difflib.unified_diff(lines_of(old or ""), lines_of(new), source, f"b/{path}")
        return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines)

    def _find_needs(self, place: Place) -> Iterator[Place]:
        path, name = place
        file, host = self.donor.file(path), self.host.file(path)
        if name == _WHOLE_FILE or self.host.text(path) is None:
            yield path, _WHOLE_FILE
            everything = (node for unit in file.units.values() for node in unit.nodes)
            yield from self._taken(pair for node in everything for pair in _imports(node, path))
            return
        if not (unit := file.units.get(name)):
            return
        if unit.owner and unit.owner not in host.units:
            yield path, unit.owner
        if unit.kind == "class" and name in host.units and unit.bases != host.units[name].bases:
            # The host's class may have inherited these, from a base that it now loses.
            yield from (
                (path, own.name) for own in file.units.values() if own.owner == name and own.name not in host.units
            )
        nodes = list(unit.own_nodes if name in host.units else unit.nodes)
        for missing in sorted(used for used in names_in(nodes) if not host.binders(used)):
            yield from ((path, binder.name) for binder in file.binders(missing))
        for attribute in sorted(attributes_in(nodes)):
            yield from self._new_attributes.get(attribute, ())
        if _LAZY_ANNOTATIONS in file.units and _LAZY_ANNOTATIONS not in host.units and _is_annotated(nodes):
            yield path, _LAZY_ANNOTATIONS
        yield from self._taken(pair for node in nodes for pair in _imports(node, path))
        yield from self._taken(self._looked_up(path, nodes))

    def _looked_up(self, path: str, nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
        """Each `module.name` that is used, with the module's full name."""
        file = self.donor.file(path)
        for dotted in sorted(dotted_names_in(nodes)):
            first, *middle, name = dotted.split(".")
            for binder in file.binders(first):
                for node in binder.nodes if binder.kind == "import" else ():
                    yield ".".join([_bound_module(node, path), *middle]), name

    def _taken(self, names: Iterable[tuple[str, str]]) -> Iterator[Place]:
        """What the host lacks for these names to be found in these modules."""
        for module, name in names:
            parts = [*module.split("."), name]
            for prefix in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
                if (new := self.donor.path_of(prefix)) and not self.host.path_of(prefix):
                    yield new, _WHOLE_FILE
            source = self.donor.path_of(module)
            if source and self.host.text(source) is not None and not self.host.file(source).binders(name):
                yield from ((source, binder.name) for binder in self.donor.file(source).binders(name))

    @functools.cached_property
    def _new_attributes(self) -> dict[str, list[Place]]:
        """What only the donor's modules and classes have, by its last name."""
        found = defaultdict(list)
        for path in self._related:
            if self.host.text(path) in (None, self.donor.text(path)):
                continue
            host = self.host.file(path)
            for unit in self.donor.file(path).units.values():
                if unit.kind != "import" and unit.name not in host.units and unit.owner in ("", *host.units):
                    for name in unit.binds:
                        found[name].append((path, unit.name))
        return found

    def _rewritten(self, path: str, names: Sequence[str]) -> str:
        if _WHOLE_FILE in names:
            return self.donor.text(path) or ""
        host, donor = self.host.file(path), self.donor.file(path)
        lines = [line if line.endswith("\n") else line + "\n" for line in host.lines]
        edits = [edit for name in names for edit in _edits(host, donor, name)]
        for (start, end), _, new in sorted(edits, reverse=True):
            lines[start:end] = new
        return "".join(lines)


def _edits(host: SourceFile, donor: SourceFile, name: str) -> list[_Edit]:
    mine, theirs = host.units.get(name), donor.units.get(name)
    if theirs is None:
        return [(span, 0, []) for span in mine.spans] if mine else []
    rank = theirs.spans[0][0]
    if mine is None and theirs.owner and theirs.owner not in host.units:
        return []  # it comes with its class
    if mine is None or mine.kind == "import":  # an import's line may bind other names too
        line, indent = (mine.spans[-1][1], mine.indent) if mine else _room_for(theirs, host, donor)
        gap = ["\n"] if theirs.kind in ("function", "class") else []
        return [((line, line), rank, gap + [text for piece in _pieces(donor, theirs, indent) for text in piece])]
    if mine.kind == theirs.kind == "class":
        start, end = donor.heading(theirs)
        return [(host.heading(mine), rank, _indented(donor.lines[start:end], theirs.indent, mine.indent))]
    pieces = _pieces(donor, theirs, mine.indent)
    if len(pieces) != len(mine.spans):
        pieces = [[] for _ in mine.spans[1:]] + [[text for piece in pieces for text in piece]]
    return [(span, rank, piece) for span, piece in zip(mine.spans, pieces, strict=True)]


def _room_for(new: Unit, host: SourceFile, donor: SourceFile) -> tuple[int, int]:
    """The line and the indent for a unit that the host lacks: after all that precedes it in the donor."""
    siblings = [unit for unit in host.units.values() if unit.owner == new.owner]
    earlier = (unit for unit in siblings if unit.name in donor.units and donor.units[unit.name].spans[0] < new.spans[0])
    if new.kind == "import":  # which a moved unit must not carry past its uses
        earlier = (unit for unit in earlier if unit.kind == "import")
    if not new.owner:
        first = host.start
        if new.name != _LAZY_ANNOTATIONS and _LAZY_ANNOTATIONS in host.units:
            first = host.units[_LAZY_ANNOTATIONS].spans[0][1]
        return max((unit.spans[0][1] for unit in earlier), default=first), 0
    owner = host.units[new.owner]
    indent = siblings[0].indent if siblings else owner.indent + 4
    first = siblings[0].spans[0][0] if siblings else owner.spans[0][1]
    return max((unit.spans[0][1] for unit in earlier), default=first), indent


def _pieces(file: SourceFile, unit: Unit, indent: int) -> list[list[str]]:
    if unit.kind == "import":
        return [[f"{' ' * indent}{ast.unparse(node)}\n"] for node in unit.nodes]
    return [_indented(file.lines[start:end], unit.indent, indent) for start, end in unit.spans]


def _indented(lines: list[str], old: int, new: int) -> list[str]:
    moved = (" " * new + line[old:] if old != new and line.startswith(" " * old) else line for line in lines)
    return [line if line.endswith("\n") else line + "\n" for line in moved]


def _imports(node: ast.AST, path: str) -> Iterator[tuple[str, str]]:
    """Each module that is imported, with the name that is taken from it."""
    for part in ast.walk(node):
        if isinstance(part, ast.Import):
            yield from (alias.name.rpartition(".")[::2] for alias in part.names if "." in alias.name)
        elif isinstance(part, ast.ImportFrom):
            package = path.split("/")[: -part.level] if part.level else []
            module = ".".join([*package, *filter(None, [part.module])])
            yield from ((module, alias.name) for alias in part.names)


def _bound_module(node: ast.stmt, path: str) -> str:
    """What an import of one name binds it to."""
    if isinstance(node, ast.Import):
        alias = node.names[0]
        return alias.name if alias.asname else alias.name.partition(".")[0]
    return ".".join(next(_imports(node, path)))


def _is_annotated(nodes: Iterable[ast.AST]) -> bool:
    parts = (part for node in nodes for part in ast.walk(node))
    return any(getattr(part, "annotation", None) or getattr(part, "returns", None) for part in parts)
