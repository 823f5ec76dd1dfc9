"""Changes a few lines of a package as it is imported. No file is touched."""

import hashlib
import importlib.machinery
import importlib.util
import linecache
import os
import sys
import warnings
from typing import Any, Dict, List, Optional, Tuple

# For each module: its file, that file's SHA-256 (None for a new one), and the slices of its lines to replace.
EDITS: Dict[str, Tuple[str, Optional[str], List[Tuple[int, int, str]]]] = {}


class Loader(importlib.machinery.SourceFileLoader):
    lines: List[str]

    def get_code(self, name: str) -> Any:
        linecache.cache[self.path] = (0, None, self.lines, self.path)  # TorchScript and tracebacks read it there
        return compile("".join(self.lines), self.path, "exec", dont_inherit=True)


class Finder:
    def __init__(self, site: str) -> None:
        self.site = site

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in EDITS:
            return None
        file, digest, edits = EDITS[name]
        loader = Loader(name, os.path.join(self.site, file))
        lines = read(loader.path).splitlines(True) if digest else []
        for start, end, text in reversed(edits):
            lines[start:end] = text.encode().splitlines(True)
        loader.lines = [line.decode() for line in lines]
        return importlib.util.spec_from_file_location(name, loader.path, loader=loader)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def fits(site: str) -> bool:
    files = [(os.path.join(site, file), digest) for file, digest, _ in EDITS.values() if digest]
    return all(os.path.isfile(path) and hashlib.sha256(read(path)).hexdigest() == digest for path, digest in files)


def install() -> None:
    early = sorted(name for name in EDITS if name in sys.modules)
    if early:
        raise ImportError(f"import {__name__} before {early[0]}")
    site = next((folder for folder in sys.path if fits(folder)), None)
    if site is None:
        warnings.warn(f"{__name__} was made for another release, and does nothing", stacklevel=2)
    else:
        sys.meta_path.insert(0, Finder(site))


install()
