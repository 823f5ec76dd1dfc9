"""A project's requirements, without those that would hold torch still. Pure."""

import re
from collections.abc import Collection, Iterable, Mapping

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from harness.environments.thin.selection import gpu_module
from harness.errors import UsageError
from harness.knowledge.packages import COMPANIONS, TORCHS_OWN, package_of


def around_torch(texts: Iterable[str], own_name: str, changes: list[str]) -> list[str]:
    """torch, what is built for one release of it, and exact pins of what it depends on, are left to each release."""
    kept: list[str] = []
    set_aside = []
    for text in texts:
        requirement = _parse(text)
        name = canonicalize_name(requirement.name)
        is_exact = any(each.operator in ("==", "===") for each in requirement.specifier)
        if name == canonicalize_name(own_name) or gpu_module(name):
            continue
        if name == "torch" or name in COMPANIONS or (name in TORCHS_OWN and is_exact):
            set_aside += [f"{name}{requirement.specifier}"] if requirement.specifier else []
            kept += [] if name == "torch" else [name]
        elif requirement.url:
            changes.append(f"Left out {name}, which the project takes from an address. --with takes its folder.")
        else:
            kept.append(text)
    if set_aside:
        changes.append(f"Set aside {', '.join(dict.fromkeys(set_aside))}: each run has its own release of torch.")
    return kept


def for_tests(groups: Mapping[str, list[str]], imported: Collection[str]) -> list[str]:
    """All of a group that is for tests, and of a developer's group what the tests can be seen to need."""
    needed = set(map(package_of, imported))
    found = ["pytest"]
    for group, texts in groups.items():
        for text in texts:
            name = canonicalize_name(_parse(text).name)
            if re.match(r"test", group) or name in needed or (group.startswith("dev") and name.startswith("pytest")):
                found.append(text)
    return found


def _parse(text: str) -> Requirement:
    try:
        return Requirement(text)
    except InvalidRequirement:
        raise UsageError(f"the project asks for {text!r}, which is not a requirement such as 'einops>=0.4'") from None
