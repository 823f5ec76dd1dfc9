"""The bug that a row follows, in words: before any run, and once it is known whether it showed."""

from harness.knowledge import packages
from harness.values.question import REPORTED_RATIO
from harness.values.repro import Header, Symptom, Topic
from harness.values.results import SymptomCheck
from harness.values.runs import python_number
from harness.verdicts import relevance, reporter, story
from harness.verdicts.cells import Judged
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import History
from harness.verdicts.unmatched import is_unmatched_output

_MOST_QUOTED = 200


def announcement(header: Header, *, bad: str | None, topic: Topic | None = None) -> str:
    symptom, release = header.stated_symptom, bad or header.bad
    seen = [f"torch {release}"] if release else []
    seen += [f"Python {header.seen_with['python']}"] if "python" in header.seen_with else []
    where = f" Reported on {story.listed(seen)}." if seen else ""
    if symptom or header.expect:
        return f"Symptom: {_described(symptom, header.expect)}.{where}"
    if bad:
        return f"Symptom: whatever fails on {bad}."
    if topic in ("time", "memory"):
        option = "--slower-than" if topic == "time" else "--larger-than"
        return f"Symptom: it takes too much {topic}, which is compared as by {option} {REPORTED_RATIO:g}.{where}"
    return f"No symptom is stated, so any change counts. --expect, --expect-error or --expect-output states one.{where}"


def _described(symptom: Symptom | None, pattern: str | None) -> str:
    if symptom is None:
        return f"a failure that matches {pattern}"
    text, expected = (" ".join(part.split())[:_MOST_QUOTED].rstrip(".") for part in (symptom.text, symptom.expected))
    if symptom.kind == "output":
        return " and ".join(filter(None, [text and f"it prints {text}", expected and f"it should print {expected}"]))
    if symptom.kind == "no error":
        return f"it should raise {text or 'an error'}, and does not"
    if symptom.kind in ("crash", "hang"):
        return f"a {symptom.kind}" + (f" ({text})" if text.lower() not in ("", symptom.kind) else "")
    return f"it {'warns' if symptom.kind == 'warning' else 'raises'} {text}"


def check(evidence: Evidence, history: History) -> SymptomCheck | None:
    question = evidence.question
    symptom, pattern = question.symptom, question.pattern
    if not (symptom or pattern) or question.ratio:
        return None
    tried = [cell for cell in reporter.at_the_report(evidence, history) if cell.shown.ran]
    shown = any(cell.bad for cell in tried or history.cells)
    if symptom:
        kind, text = str(symptom.kind), symptom.text or symptom.expected
    else:
        found = next((cell.failures[0].kind for cell in history.cells if cell.bad), "exception")
        kind, text = {"signal": "crash", "hang": "hang"}.get(found, "exception"), pattern or ""
    return SymptomCheck(kind, text, question.reported_release, shown, f"{_described(symptom, pattern)}.")


def not_shown(evidence: Evidence, history: History) -> str:
    """The sentences that must come first where the reported symptom did not show on the reported release."""
    question = evidence.question
    if question.repro.variant:
        return ""
    if not question.symptom:
        return _runs_where_reported(evidence, history)
    tried = reporter.at_the_report(evidence, history)
    if any(cell.bad for cell in tried) or _shows_where_the_nightly_branched(evidence, history):
        return ""
    finished = len({cell.position for cell in history.cells if cell not in tried and _got_that_far(cell)})
    opening = "The reported symptom did not show" + " in the pasted values" * is_unmatched_output(evidence, history)
    if not tried:
        ran = f"on any of the {finished} releases that ran the script" if finished else "on any release tried"
        unrun = relevance.unrun_release(evidence, history)
        return "" if history.seen else f"{opening} {ran}.{_sought(question.symptom)}{_setups(evidence, history)}{unrun}"
    reasons = {story.name(cell.column): (cell.reason or "the script runs to its end").rstrip(".") for cell in tried}
    each = [f"on {release} {reason}" for release, reason in reasons.items()]
    why = "; ".join(each if len(set(reasons.values())) > 1 else set(reasons.values()))
    others = f"{finished} other release{'s' if finished > 1 else ''}"
    elsewhere = f" Nor did it on the {others} that ran the script." if finished and not history.seen else ""
    releases = _as_reported(evidence, history, list(reasons))
    return f"{opening} on {releases}: {why}.{elsewhere}{_maybe_rare(evidence, tried)}{_setups(evidence, history)}"


def _sought(symptom: Symptom) -> str:
    """A report may quote an error only in passing."""
    return f" It was taken to be that {_described(symptom, None)}." if symptom.kind == "exception" else ""


def _maybe_rare(evidence: Evidence, tried: list[Judged]) -> str:
    if not evidence.question.repro.intermittent:
        return ""
    runs = sum(len(cell.runs) for cell in tried)
    return f" The report says that it comes only now and then, so the {runs} runs there may have missed it."


def _shows_where_the_nightly_branched(evidence: Evidence, history: History) -> bool:
    """A nightly descends from the x.y.0 before it, and may lack the fixes of that series' patch releases."""
    neighbours = history.axis.around(evidence.question.reported_release)
    earlier = range(min(neighbours), -1, -1) if neighbours[1:] else ()
    return next(filter(history.axis.opens_series, earlier), None) in history.bad_positions


def _got_that_far(cell: Judged) -> bool:
    """A release that lacks what the script uses, or stops it for another reason, says nothing of the symptom."""
    return cell.decided or cell.shown.clean


def _as_reported(evidence: Evidence, history: History, releases: list[str]) -> str:
    reported = evidence.question.reported_release
    return story.listed(releases) + ("" if history.axis.has(reported or "") else f", beside the reported {reported}")


def _runs_where_reported(evidence: Evidence, history: History) -> str:
    """With no symptom, only the reported release ties a failure to the report. A nightly's neighbours must agree."""
    release, tried = evidence.question.reported_release, reporter.at_the_report(evidence, history)
    passing = [story.name(cell.column) for cell in tried if cell.verdict == "pass"]
    if not passing or not history.seen or history.hunting:
        return ""
    if evidence.question.ratio:
        told = f"It costs no more than usual on {_as_reported(evidence, history, passing)}"
        return f"{told}, so what follows may be another bug." if len(passing) == len(tried) else ""
    if not history.axis.has(release or ""):
        return (
            f"It runs to its end on {_as_reported(evidence, history, passing)}."
            " No symptom is stated, so what follows may be another bug."
        )
    told = (
        f"It runs to its end on {passing[-1]}, where the bug was reported.{relevance.may_need_their_system(evidence)}"
    )
    return told if len(passing) == len(tried) else ""


def is_in_the_output(evidence: Evidence) -> bool:
    """Whether a change in what the script prints or warns could be the bug's."""
    symptom = evidence.question.symptom
    return symptom is None or symptom.kind in ("output", "warning") or evidence.traits.catches


def _setups(evidence: Evidence, history: History) -> str:
    """What is known to differ between the reporter's machine and this one."""
    theirs = evidence.question.repro.header.seen_with
    cells = [cell for cell in reporter.at_the_report(evidence, history) or history.cells if cell.shown.observation.info]
    if not cells:
        return ""
    cell, info = cells[-1], cells[-1].shown.observation.info
    assert info
    differences = []
    if "python" in theirs and all(each.python != theirs["python"] for each in cells):
        retried = theirs["python"] in reporter.pythons_tried(evidence, history)
        differences.append(f"Python {theirs['python']} ({'also tried' if retried else f'here {cell.python}'})")
    if (numpy := info.packages.get("numpy")) != theirs.get("numpy", numpy):
        differences.append(f"numpy {theirs['numpy']} (here {numpy})")
    differences += reporter.other_system(evidence)
    if "gpu" in theirs and cell.mode.device != "cuda" and evidence.traits.mentions_cuda:
        differences.append(f"a GPU ({theirs['gpu']})")
    unknown = _unknown_python(evidence, history, cell) + "".join(
        f" The bug may need {package}, which torch uses if it is installed: try --with {package}."
        for package in packages.would_use(evidence.question.repro.script, info)
    )
    if not differences:
        return unknown
    unseen = ", where a bug of their system alone can't show" if reporter.other_system(evidence) else ""
    here = evidence.question.devices.cpu
    return f" The reporter had {story.listed(differences)}; this ran on {here}{unseen}.{unknown}"


def _unknown_python(evidence: Evidence, history: History, cell: Judged) -> str:
    """Dynamo reads bytecode, so many of its bugs need one Python."""
    if not evidence.traits.compiles or "python" in evidence.question.repro.header.seen_with:
        return ""
    pythons = story.listed(sorted({str(cell.python), *reporter.pythons_tried(evidence, history)}, key=python_number))
    return (
        " The bug may need another Python: compiling differs between them, and the report names no Python."
        f" It was tried on {pythons}, and `requires-python` in a header chooses another."
    )
