"""The report as JSON."""

import re

import msgspec

from harness.report.causes import FileNames, file_names
from harness.values.builds import Build
from harness.values.causes import Cause
from harness.values.results import Cell, Report, Row, Transition

FORMAT = 1

# A quote inside a JSON string is escaped, so this finds only the starts of rows, cells, transitions and functions.
_RECORD_START = re.compile(r'(?<!:)(?=\{"(?:name|version|kind)":)')


def render(report: Report, caption: str) -> str:
    """One record to a line, so that two reports can be compared with `diff`."""
    document: dict[str, object] = {"format": FORMAT}
    if caption:
        document["caption"] = caption
    document["repros"] = [_row(row) for row in report.rows]
    return _RECORD_START.sub("\n", msgspec.json.encode(document).decode()) + "\n"


def _row(row: Row) -> dict[str, object]:
    return {
        "name": row.repro.label,
        "device": row.device,
        "variant": row.repro.variant,
        "title": row.repro.header.title,
        "status": row.status,
        "answer": row.answer,
        "reported": {
            "claims": [msgspec.structs.asdict(claim) for claim in row.repro.header.reported],
            "words": row.reported,
        },
        "disagreements": row.disagreements,
        "notes": row.notes,
        "symptom": row.symptom and {name: getattr(row.symptom, name) for name in ("kind", "text", "release", "shown")},
        "edits": row.repro.changes,
        "cells": [_cell(cell) for cell in row.cells],
        "transitions": [_transition(row, transition) for transition in row.transitions],
        "other_changes": [_transition(row, transition) for transition in row.other_changes],
    }


def _build(build: Build) -> dict[str, object]:
    return {"id": build.id, "source": build.source, "variant": build.variant, "hash": build.package.sha256}


def _cell(cell: Cell) -> dict[str, object]:
    return {
        "version": cell.version,
        "verdict": cell.verdict,
        "signature": cell.signature,
        "reason": cell.reason,
        "build": _build(cell.build),
        "device": cell.device,
        "fidelity": cell.fidelity,
        "runs": cell.runs,
        "failures": cell.failures,
        "environment": cell.info.kind if cell.info else None,
        "findings": [
            {"text": finding.text, "kind": finding.kind, "kernel": finding.kernel, "detail": finding.detail}
            for finding in cell.findings
        ],
        "command": cell.command,
    }


def _transition(row: Row, transition: Transition) -> dict[str, object]:
    return {
        "kind": transition.kind,
        "previous": transition.before.version,
        "version": transition.after.version,
        "undecided_between": transition.undecided_between,
        "previous_build": _build(transition.before.build),
        "build": _build(transition.after.build),
        "diff": transition.diff,
        "remark": transition.remark,
        "owner": transition.owner,
        "differs": transition.differs,
        "cause": _cause(transition.cause, file_names(row, transition)) if transition.cause else None,
    }


def _cause(cause: Cause, names: FileNames) -> dict[str, object]:
    operator, proof = cause.operator, cause.proof
    return {
        "proved": proof is not None,
        "operator": operator and operator.name,
        "functions": cause.functions,
        "commits": cause.commits,
        "call": operator and {"backward": operator.backward, "evidence": operator.evidence, "script": names.script},
        "graft": proof
        and {
            "into": proof.host,
            "from": proof.donor,
            "cures": proof.cures,
            "patch": names.patch,
            "stopgap": names.stopgap,
        },
        "stage": cause.stage,
        "log_command": cause.log_command,
        "notes": cause.notes,
        "complete": cause.complete,
    }
