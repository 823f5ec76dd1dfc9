"""What a project says of itself, read without running any of its code."""

import ast
import configparser
import contextlib
import email
import re
from pathlib import Path
from typing import Any

import msgspec
import tomli
from msgspec import Struct

from harness.errors import UsageError
from harness.repro.project.requirement_files import read_requirements, read_text
from harness.repro.syntax import dotted, try_parse

FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_SETUP_ARGUMENTS = {
    "name": "name",
    "python_requires": "requires-python",
    "install_requires": "dependencies",
    "extras_require": "optional-dependencies",
}
_EXTRA = re.compile(r"""(?: and |; ?)extra == ["']([\w.-]+)["']""")


class Metadata(Struct, rename="kebab"):
    """As the `[project]` table has it."""

    name: str = ""
    version: str = "0"
    requires_python: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    scripts: dict[str, str] = {}
    entry_points: dict[str, dict[str, str]] = {}


def read_metadata(root: Path) -> Metadata:
    """From pyproject.toml; where that lists no dependencies, from a source distribution's PKG-INFO, or setup.*."""
    table = _pyproject(root)
    try:
        found = msgspec.convert(table.get("project", {}), Metadata)
        groups = msgspec.convert(table.get("dependency-groups", {}), dict[str, list[Any]])
    except msgspec.ValidationError as error:
        raise UsageError(f"pyproject.toml: {error}".replace("`", "")) from None
    if (root / "PKG-INFO").is_file():
        _fill(found, from_core_metadata(read_text(root / "PKG-INFO")))
    if (root / "setup.cfg").is_file():
        _fill(found, _from_setup_cfg(read_text(root / "setup.cfg")))
    if (root / "setup.py").is_file():
        _fill(found, _from_setup_py(read_text(root / "setup.py")))
    _fill(found, _from_poetry(table.get("tool", {}).get("poetry", {})))
    for name, entries in groups.items():
        found.optional_dependencies.setdefault(name, []).extend(each for each in entries if isinstance(each, str))
    return found


def listed_in_files(root: Path, changes: list[str]) -> tuple[list[str | Path], dict[str, list[str]]]:
    """What requirements.txt asks for, and by name the groups in files such as requirements-dev.txt."""
    main = root / "requirements.txt"
    groups = {}
    for path in sorted({*root.glob("*requirements*.txt"), *root.glob("requirements/*.txt")} - {main}):
        if name := re.search(r"test|dev", path.name):
            groups[f"{name[0]} {path.name}"] = [each for each in read_requirements(path, []) if isinstance(each, str)]
    return (read_requirements(main, changes) if main.is_file() else []), groups


def import_roots(root: Path) -> list[str]:
    """The folders that hold its packages, as an install of it would find them."""
    tools = _pyproject(root).get("tool", {})
    setuptools = tools.get("setuptools", {})
    packages = setuptools.get("packages")
    named = [
        setuptools.get("package-dir", {}).get(""),
        *(packages.get("find", {}).get("where", ()) if isinstance(packages, dict) else ()),
    ]
    is_src_layout = not (root / "src" / "__init__.py").exists()
    folders = [*filter(None, named), *["src"] * is_src_layout, "."]
    return [name for name in dict.fromkeys(folders) if (root / name).is_dir()]


def dist_info(metadata: Metadata) -> dict[str, bytes]:
    """The files by which `importlib.metadata` takes it for installed."""
    if not re.fullmatch(r"[\w.-]+ [\w.+!-]+", f"{metadata.name} {metadata.version}"):
        return {}
    folder = f"{re.sub(r'[-.]+', '_', metadata.name)}-{metadata.version}.dist-info"
    groups = {"console_scripts": metadata.scripts, **metadata.entry_points}
    points = (f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in each.items()) for group, each in groups.items())
    return {
        f"{folder}/METADATA": f"Metadata-Version: 2.1\nName: {metadata.name}\nVersion: {metadata.version}\n".encode(),
        f"{folder}/entry_points.txt": "".join(points).encode(),
    }


def from_core_metadata(text: str) -> Metadata:
    fields = email.message_from_string(text)
    found = Metadata(fields.get("Name", ""), fields.get("Version", "0"), fields.get("Requires-Python", ""))
    for line in fields.get_all("Requires-Dist", []):
        if extra := _EXTRA.search(line):
            found.optional_dependencies.setdefault(extra[1], []).append(_EXTRA.sub("", line))
        else:
            found.dependencies.append(line)
    return found


def _pyproject(root: Path) -> dict[str, Any]:
    path = root / "pyproject.toml"
    try:
        return tomli.loads(read_text(path)) if path.is_file() else {}
    except tomli.TOMLDecodeError as error:
        raise UsageError(f"pyproject.toml is not valid TOML: {error}") from None


def _fill(found: Metadata, other: Metadata) -> None:
    blank = Metadata()
    for field in Metadata.__struct_fields__:
        if getattr(found, field) == getattr(blank, field):
            setattr(found, field, getattr(other, field))


def _from_setup_cfg(text: str) -> Metadata:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes="#")
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise UsageError(f"setup.cfg can't be read: {error}") from None

    def lines(value: str) -> list[str]:
        return [line.strip() for line in value.splitlines() if line.strip() and not line.startswith("file:")]

    extras = parser["options.extras_require"] if parser.has_section("options.extras_require") else {}
    return Metadata(
        name=parser.get("metadata", "name", fallback=""),
        requires_python=parser.get("options", "python_requires", fallback=""),
        dependencies=lines(parser.get("options", "install_requires", fallback="")),
        optional_dependencies={name: lines(value) for name, value in extras.items()},
    )


def _from_setup_py(text: str) -> Metadata:
    """Only the arguments that are written out, in the call or in a variable of the module."""
    tree = try_parse(text) or ast.Module([], [])
    assigned = {dotted(node.targets[0]): node.value for node in tree.body if isinstance(node, ast.Assign)}
    found = Metadata()
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in _SETUP_ARGUMENTS:
            field, value = _SETUP_ARGUMENTS[node.arg], assigned.get(dotted(node.value), node.value)
            with contextlib.suppress(ValueError, TypeError, msgspec.ValidationError):
                _fill(found, msgspec.convert({field: ast.literal_eval(value)}, Metadata))
    return found


def _from_poetry(table: dict[str, Any]) -> Metadata:
    """Only the names: Poetry's ranges are not pip's."""

    def names(listed: dict[str, Any]) -> list[str]:
        optional = {name for name, value in listed.items() if isinstance(value, dict) and value.get("optional")}
        return sorted(listed.keys() - optional - {"python"})

    groups = {name: names(group.get("dependencies", {})) for name, group in table.get("group", {}).items()}
    return Metadata(
        name=table.get("name", ""),
        version=table.get("version", "0"),
        dependencies=names(table.get("dependencies", {})),
        optional_dependencies=groups,
    )
