"""Which release a project should ask for."""

from harness.verdicts.history import History, differ


def for_row(history: History, subject: str) -> str:
    """Only ever a release on which it was seen to work."""
    if not history.edges:
        return ""
    before, after = history.edges[-1]
    if before.bad and not after.bad:
        return at_least(subject, after.column.release)
    newest = history.releases[-1]
    good = [cell for cell in history.releases if not cell.bad and differ(cell, newest)]
    return exactly(subject, good[-1].column.release) if good else ""


def at_least(subject: str, release: str) -> str:
    return f"Pin to use: {subject}>={release}"


def exactly(subject: str, release: str) -> str:
    return f"Pin to use: {subject}=={release}"
