"""Files in the form of requirements.txt."""

import re
from pathlib import Path

from harness.errors import UsageError

MOST_BYTES = 1 << 20
_INCLUDE = re.compile(r"(?:-r|--requirement)[ =]*(.+)")
_EDITABLE = re.compile(r"^(?:-e|--editable)[ =]*")


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path.name} is larger than the limit of {MOST_BYTES >> 20} MB")
        return path.read_text("utf-8-sig")
    except UnicodeError:
        raise UsageError(f"{path.name} is not UTF-8 text; save it again with that encoding") from None
    except OSError as error:
        raise UsageError(f"can't read {path.name}: {error.strerror}") from None


def included_file(text: str) -> str | None:
    """The file that `-r FILE` names."""
    found = _INCLUDE.fullmatch(text.strip())
    return found[1].strip("\"' ") if found else None


def is_path(text: str) -> bool:
    return "://" not in text and re.match(r"[.~/]|[\w.-]+/|[\w.+-]+\.whl$", text) is not None


def read_requirements(path: Path, changes: list[str], including: tuple[Path, ...] = ()) -> list[str | Path]:
    """Its requirements, and the paths of the packages that it names by path."""
    if path.resolve() in including:
        raise UsageError(f"{path.name} includes itself")
    found: list[str | Path] = []
    for line in read_text(path).replace("\\\n", " ").splitlines():
        text = _EDITABLE.sub("", re.sub(r"(^|\s)#.*|\s--hash[ =]\S+", "", line).strip())
        if not text:
            continue
        if name := included_file(text):
            found += read_requirements(path.parent / name, changes, (*including, path.resolve()))
        elif text.startswith("-"):
            changes.append(f"Ignored the option {re.split('[ =]', text)[0]} in {path.name}.")
        elif "://" in text:
            named = re.match(r"[\w.-]+(?=(\[.*\])? *@)", text)
            changes.append(f"Left out {named[0] if named else 'a package'}, which {path.name} takes from an address.")
        else:
            found.append(path.parent / text.partition("[")[0] if is_path(text) else text)
    return found
