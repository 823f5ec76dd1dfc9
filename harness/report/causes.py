"""A transition's cause in words, and the files that go with it."""

import re
from collections.abc import Iterator
from urllib.parse import quote
from zlib import crc32

from msgspec import Struct

from harness.report import words
from harness.values.causes import Cause, Commit
from harness.values.results import Row, Transition

_MOST_NAMED = 3


class FileNames(Struct, frozen=True):
    """Of the files beside the report. None for one that there isn't."""

    script: str | None = None
    patch: str | None = None
    stopgap: str | None = None


def file_names(row: Row, edge: Transition) -> FileNames:
    """A stopgap's name can be imported. Labels that differ only in what such a name can't hold get a checksum."""
    cause, label = edge.cause or Cause(), row.repro.label
    name = label if re.fullmatch(r"[A-Za-z0-9_]{1,100}", label) else f"{label[-100:]} {crc32(ascii(label).encode()):x}"
    stem = re.sub(r"[^A-Za-z0-9]+", "_", f"{name} {words.label(edge, edge.after)[:60]}").strip("_")
    return FileNames(
        script=f"operator_{stem}.py" if cause.operator and cause.operator.script else None,
        patch=f"cause_{stem}.patch" if cause.proof else None,
        stopgap=f"stopgap_{stem}.py" if cause.proof and cause.proof.stopgap else None,
    )


def files(names: FileNames, cause: Cause) -> dict[str, str]:
    texts = (
        (names.script, cause.operator and cause.operator.script),
        (names.patch, cause.proof and cause.proof.patch),
        (names.stopgap, cause.proof and cause.proof.stopgap),
    )
    return {name: text for name, text in texts if name and text}


def summary(row: Row, edge: Transition, *, brief: bool = False) -> list[str]:
    """A sentence for each thing that is known, and how to learn more."""
    cause = edge.cause
    if not edge.can_be_explained:
        return []
    told = list(_findings(cause, brief)) if cause else []
    if cause and cause.complete:
        return told or ["No cause was found."]
    command = row.command.replace(" bisect ", " why ", 1) or "torch-bisect why"
    return [*told, f"{'For more of' if told else 'For'} the cause: {command}"]


def _findings(cause: Cause, brief: bool) -> Iterator[str]:
    if cause.operator:
        which = f"the backward of {cause.operator.name}" if cause.operator.backward else cause.operator.name
        yield f"Operator: {which}." + ("" if brief else f" {cause.operator.evidence}")
    if cause.stage:
        yield f"Stage of torch.compile: {cause.stage}."
    names = [function.name for function in cause.functions]
    if cause.proof:
        more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
        graft = f"With that from {cause.proof.donor}, {cause.proof.host} behaves as {cause.proof.donor} does."
        yield f"Cause, proved: {', '.join(names[:_MOST_NAMED])}{more}. {graft}"
    elif names:
        yield f"Likely cause, in compiled code: {names[0]}" + (
            f"; or else {' or '.join(names[1:])}." if names[1:] else "."
        )
    for proved in (one for one in cause.commits if one.proved):
        yield f"Commit, proved: {commit(proved)}."


def commit(one: Commit) -> str:
    extras = [f"pull request {one.pull_request}" if one.pull_request else None, one.remark]
    return f"{one.hash[:12]} {one.title}" + "".join(f", {extra}" for extra in extras if extra)


def particulars(row: Row, edge: Transition) -> list[str]:
    """What stands behind the summary."""
    cause, names = edge.cause, file_names(row, edge)
    if cause is None:
        return []
    told = [f"{one.name}{f' ({one.file})' if one.file else ''}: {one.evidence}" for one in cause.functions]
    told += [f"Touched by {commit(one)}" for one in cause.commits if not one.proved]
    told += cause.notes
    if names.script:
        told.append(f"{names.script}, beside the report, makes that one call and differs in the same way.")
    if names.patch and cause.proof:
        told.append(f"{names.patch}, beside the report, is the graft as a patch for {cause.proof.host}.")
    if names.stopgap and cause.proof:
        told.append(
            f"{names.stopgap} applies it in memory, if it is imported before {edge.subject}. "
            "It was checked on this script alone."
        )
    if cause.log_command and not cause.commits:
        told.append(f"For the commits, give --git CLONE, or run in a clone: {cause.log_command}")
    return told


def histories(edge: Transition) -> dict[str, str]:
    """Upstream's page of each file's history, where its whole path is known."""
    revision = words.revision(edge.after) if edge.subject == "torch" else None
    paths = (function.file for function in edge.cause.functions) if edge.cause and revision else ()
    return {path: f"{words.UPSTREAM}/commits/{revision}/{quote(path)}" for path in paths if path and "/" in path}
