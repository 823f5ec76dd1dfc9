"""Code that a report gives twice, once for each of two releases. It is run once, and only one result is the bug."""

import re

from harness.repro import wording
from harness.repro.report import Report
from harness.repro.seen_on import SeenOn
from harness.repro.syntax import line_ranges

_LEFT_OUT = "Left out the code at {}, which is the same code on another release."
_SERIES = re.compile(r"(?<![\w.])v?([012])\.(\d{1,2}|x)\b")


def leave_out_reruns(report: Report, releases: SeenOn, changes: list[str]) -> None:
    by_code: dict[str, list[range]] = {}
    for block in report.blocks_of_code:
        by_code.setdefault(_code_in(report, block), []).append(block)
    for copies in by_code.values():
        if not copies[1:] or (kept := _with_the_bug(report, copies, releases)) is None:
            continue
        for block in copies:
            if block != kept:
                _set_aside(report, block, kept, changes)


def _code_in(report: Report, block: range) -> str:
    """Without its comments, which may be its results."""
    return "".join(re.sub(r"#.*|\s", "", report.code[index]) for index in block)


def _with_the_bug(report: Report, copies: list[range], releases: SeenOn) -> range | None:
    """Each must be introduced by its release. It is the reported one's, or else the newest's unless that is right."""
    labels = {block: _lead_in(report, block) for block in copies}
    series = {block: found.groups() for block, label in labels.items() if (found := _SERIES.search(label))}
    if len(set(series.values())) < len(copies):
        return None
    wrong = [block for block in copies if wording.stance(labels[block]) not in ("expected", "contrast")]
    major, _, rest = (releases.bad or "").partition(".")
    reported = [block for block in wrong if series[block] in ((major, rest.partition(".")[0]), (major, "x"))]
    return max(reported or wrong, key=lambda block: [part.zfill(2) for part in series[block]], default=None)


def _lead_in(report: Report, block: range) -> str:
    above = (report.lines[index].strip() for index in reversed(range(block.start)))
    return next((line[: wording.LONGEST] for line in above if line and not line.startswith(("```", "~~~"))), "")


def _set_aside(report: Report, block: range, kept: range, changes: list[str]) -> None:
    """Unless code between the two may need what the first defines."""
    if any(line.strip() for line in report.code[block.stop : kept.start]):
        return
    report.set_aside([index for index in block if report.code[index].strip()])
    changes.append(_LEFT_OUT.format(line_ranges(range(block.start + 1, block.stop + 1))))
