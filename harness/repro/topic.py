"""What a report is about, where it has no symptom that a run of a wheel is sure to show."""

import itertools
import re

from harness.repro import printed, wording
from harness.repro.report import Report
from harness.repro.traits import traits_of
from harness.values.repro import Symptom, Topic

_SLOW = re.compile(r"(?i)\bslow(er|down)?\b|\bperf(ormance)? (bug|regression|issue|problem|drop|degrad)")
_MEMORY = re.compile(r"(?i)\bmemory (leak|usage|use|consumption)|\bleak(s|ing)? memory")
_DOCS = re.compile(
    r"(?i)(?<![/.\w])(docs?|docstrings?|documentation|(un)?documented|stubs?|type hints?|tutorial"
    r"|(the|official) (demo|example) (of|for))\b(?![/.]\w)"
)
_DOCS_TEMPLATE = re.compile(r"#+ \W{0,4}(Documentation|The doc issue)\s*$|There is the following issue on this page:")
_BUG_TEMPLATE = re.compile(r"#+ \W{0,4}(Bug|Describe the bug)\s*$")
_FAULTS_DOCS = re.compile(
    r"(?i)^\W*(the )?(docs?|documentation)\b"
    r"|\b(wrong|incorrect|inaccurate|misleading|outdated) (example|formula|description|doc(s|string|umentation)?)\b"
    r"|\b(docs?|docstring|documentation) (of \S+ |for \S+ )?(is|are|has|have|error|typo)\b|\btypo in (the )?doc"
)
_PICTURE = re.compile(r"!\[[^\]]{0,200}\]\(|<img ")
_SANITIZER = re.compile(
    r"\b(Address|Memory|Thread|Leak|UndefinedBehavior)Sanitizer:|== Invalid (read|write) of size"
    r"|:\d+:\d+: runtime error: "
)
_NAMES_A_SANITIZER = re.compile(r"(?i)\b(asan|ubsan|msan|valgrind|(address|memory|undefined ?behaviou?r) ?sanitizer)\b")


def topic_of(report: Report, script: str, symptom: Symptom | None, changes: list[str]) -> Topic | None:
    """A cost is the topic only where the script can show it: one that checks itself fails instead."""
    if symptom:
        return "sanitizer" if symptom.kind == "crash" and _names_a_sanitizer(report) else None
    traits, opening = traits_of(script), report.opening[: wording.LONGEST]
    if any(map(_SANITIZER.search, report.lines)):
        return "sanitizer"
    if traits.checks:
        return None
    if _MEMORY.search(opening):
        if not traits.mentions_cuda:
            return "memory"
        changes.append("The report speaks of memory. --larger-than RATIO compares the host's, and never a GPU's.")
    elif _SLOW.search(opening):
        if traits.reads_clock and traits.prints:
            return "time"
        changes.append("The report speaks of speed, which only --slower-than RATIO compares.")
    elif traits.prints:
        return None if tells_of_failure(report) else "output"
    elif _has_traceback(report):
        return "error"
    return None


def _names_a_sanitizer(report: Report) -> bool:
    is_named = any(map(_NAMES_A_SANITIZER.search, [report.title, *report.prose]))
    return is_named or any(map(_SANITIZER.search, report.lines))


def _opens_on_a_wrong_result(report: Report) -> bool:
    """Its later words may then speak of errors only to say that there is none."""
    openings = report.headline, report.opening[: wording.LONGEST]
    is_wrong = any(wording.WRONG_VALUE.search(words) and not wording.ANY_ERROR.search(words) for words in openings)
    return is_wrong and not _has_traceback(report)


def _has_traceback(report: Report) -> bool:
    return any(printed.TRACEBACK.search(line.strip()) for line in report.lines)


def is_about_docs(report: Report) -> bool:
    return faults_docs(report) or _DOCS.search(report.opening[: wording.LONGEST]) is not None


def faults_docs(report: Report) -> bool:
    """Its title or its template says that the documentation is what is wrong."""
    if report.is_bare:
        return False
    above_the_bug = itertools.takewhile(lambda line: not _BUG_TEMPLATE.match(line), report.prose)
    return any(map(_DOCS_TEMPLATE.match, above_the_bug)) or _FAULTS_DOCS.search(report.headline) is not None


def has_picture(report: Report) -> bool:
    return any(map(_PICTURE.search, report.lines))


def tells_of_failure(report: Report) -> bool:
    """Beside a pasted output, "does not work" says only that the output is wrong."""
    words = wording.ANY_ERROR if report.pastes_output else wording.ANY_FAILURE
    return any(map(words.search, [report.title, *report.lines])) and not _opens_on_a_wrong_result(report)
