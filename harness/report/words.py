"""The phrases that the page, the Markdown and the image share."""

import re
import signal
from collections import Counter
from collections.abc import Iterable
from datetime import date, timedelta

from harness.values.observation import Event, Outcome
from harness.values.repro import Fidelity, UpstreamReport
from harness.values.results import Cell, Report, Row, Status, Transition

STATUSES: dict[Status, str] = {
    "regression": "regression",
    "always": "always fails",
    "fixed": "fixed",
    "changed": "output changed",
    "never": "not reproduced",
    "undecided": "undecided",
    "broken": "script at fault",
}
FIDELITIES: dict[Fidelity, str] = {
    "real": "real device",
    "kernels": "simulated GPU: kernels run on the CPU",
    "launch": "simulated GPU: launches checked, no kernel run",
}

UPSTREAM = "https://github.com/pytorch/pytorch"
_NIGHTLY_LAG = timedelta(days=2)
_COMMIT = re.compile(r"[0-9a-f]{7,40}")
_WEB_ADDRESS = re.compile(r"https?://[^\s<>\"`\\]+", re.IGNORECASE)
_SIGNALS = {-member.value: member.name for member in signal.Signals}


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def parents(report: Report) -> list[Row]:
    """The rows that are not variants."""
    return [row for row in report.rows if not row.repro.variant]


def title(report: Report) -> str:
    rows = parents(report)
    if len(rows) == 1:
        return rows[0].repro.header.title or rows[0].repro.name
    suites = [row for row in rows if row.repro.is_suite]
    if len(suites) == 1 and all(row.repro.project for row in rows):
        return f"The tests of {suites[0].repro.name} across PyTorch releases"
    return f"{count(len(rows), 'repro')} across PyTorch releases"


def status(row: Row) -> str:
    """Where nothing says that raising is the bug, it says only when the script raises."""
    if row.excused:
        return "not torch's bug"
    undirected = {"regression": "raises now", "fixed": "raised before", "always": "always raises"}
    return STATUSES[row.status] if row.directed else undirected.get(row.status, STATUSES[row.status])


def summary(report: Report) -> str:
    """How much was run and, for several repros, how they came out."""
    tried = {cell.build.id for row in report.rows for cell in row.cells}
    extent = f"{len(tried)} of {count(len(report.builds), 'build')} tried"
    if report.builds:
        extent += f", in the range {report.builds[0].version} to {report.builds[-1].version}"
    counted = (row for row in parents(report) if not row.repro.is_suite)  # a suite's row only sums up its tests'
    tally = Counter("still broken" if row.still_broken else status(row) for row in counted)
    if tally.total() < 2:
        return f"{extent}."
    order = dict.fromkeys(("still broken", *STATUSES.values(), *tally))
    return f"{extent}: {', '.join(f'{tally[name]} {name}' for name in order if tally[name])}."


def is_simulated(row: Row) -> bool:
    return row.device == "simulated" or any(cell.device == "simulated" for cell in row.cells)


def device(cell: Cell) -> str:
    if cell.fidelity != "real":
        return FIDELITIES[cell.fidelity]
    return "real GPU" if cell.device == "cuda" else "CPU"


def verdict(cell: Cell) -> str:
    return f"{cell.verdict} ({cell.failures} of {cell.runs} runs failed)" if cell.runs > 1 else cell.verdict


def ending(outcome: Outcome) -> str:
    if outcome.limit:
        return f"stopped at the {outcome.limit} limit"
    return f"killed by {_SIGNALS[outcome.code]}" if outcome.code in _SIGNALS else f"exit status {outcome.code}"


def output(cell: Cell) -> str:
    """Standard output, then standard error."""
    streams = (cell.outcome.stdout, cell.outcome.stderr) if cell.outcome else ()
    return "\n".join(stream.rstrip() for stream in streams if stream.strip())


def findings(events: Iterable[Event]) -> str:
    """What the device saw, such as a refused launch: its kernel, its shape and the limit that it broke."""
    return "\n\n".join(dict.fromkeys(map(_finding, events)))


def claims(reported: Iterable[UpstreamReport]) -> str:
    return "; ".join(report.words for report in reported)


def transition(edge: Transition) -> str:
    """Names a build only when nothing lies between it and the other side."""
    kind, before, after = edge.summary or edge.kind.capitalize(), edge.before.build.id, edge.after.build.id
    return f"{kind} after {before}, by {after}" if edge.undecided_between else f"{kind} in {after}"


def label(edge: Transition, side: Cell) -> str:
    return side.build.id if edge.subject == "torch" else side.version


def in_brief(row: Row) -> str:
    """A variant's answer."""
    if row.status == "never" and row.cells:
        passes = sum(cell.verdict == "pass" for cell in row.cells)
        where = "the simulated GPU" if is_simulated(row) else "the GPU" if row.device == "cuda" else "the CPU"
        return f"passes on {where}, in {passes} of {count(len(row.cells), 'build')} tried."
    return row.answer


def versions(edge: Transition, requirements: Iterable[str]) -> str:
    """Of Python, numpy, the repro's packages and any other that differs, on each side."""
    before, after = edge.before.info, edge.after.info
    if not (before and after):
        return ""
    named = (re.split(r"[^\w.-]", requirement)[0] for requirement in requirements)
    pairs = {"Python": (before.python, after.python)}
    for name in dict.fromkeys(["numpy", *named, *edge.differs]):
        if name in before.packages and name in after.packages and name != edge.subject:
            pairs[name] = before.packages[name], after.packages[name]
    told = (f"{name} {old}" if old == new else f"{name} {old} then {new}" for name, (old, new) in pairs.items())
    return f"Run with {', '.join(told)}."


def blame(edge: Transition) -> str:
    """Whether what else differs across a transition is its cause."""
    if not edge.differs:
        return ""
    verdicts = {
        edge.subject: f"The change is {edge.subject}'s all the same.",
        None: f"They could not be told from {edge.subject}.",
    }
    return verdicts.get(edge.owner, f"The change comes from {edge.owner}.")


def comparison(edge: Transition) -> str | None:
    """Upstream's page of the commits between the two builds, if both can be named and they differ."""
    if not edge.may_be_own or edge.subject != "torch":
        return None
    if "nightly" in (edge.before.build.source, edge.after.build.source):
        return _commits_of_main(edge)
    before, after = revision(edge.before), revision(edge.after)
    return f"{UPSTREAM}/compare/{before}...{after}" if before and after and before != after else None


def _commits_of_main(edge: Transition) -> str | None:
    """A nightly's own commit has only the last nightly for its parent, so main's are found by their days."""
    days = [re.search(r"\.dev(\d{4})(\d\d)(\d\d)$", cell.version) for cell in (edge.before, edge.after)]
    if not (days[0] and days[1]):
        return None
    first, last = (date(*map(int, day.groups())) for day in (days[0], days[1]))
    return f"{UPSTREAM}/commits/main?since={first - _NIGHTLY_LAG}&until={last}"


def revision(cell: Cell) -> str | None:
    commit = cell.info.facts.get("git", "") if cell.info else ""
    if _COMMIT.fullmatch(commit) and cell.build.source != "conda-forge":  # which may name its recipe's commit
        return commit
    is_tagged = cell.build.source not in ("local", "nightly") and re.fullmatch(r"\d+\.\d+\.\d+", cell.version)
    return f"v{cell.version}" if is_tagged else None


def nightly_remark(edge: Transition) -> str:
    if "nightly" not in (edge.before.build.source, edge.after.build.source):
        return ""
    return "A nightly is cut from main some hours before its date. The subject of its own commit names the one on main."


def is_link(address: str) -> bool:
    return bool(_WEB_ADDRESS.fullmatch(address))


def _finding(event: Event) -> str:
    lines = [event.text] if event.text not in event.detail else []
    if event.kernel not in event.detail:
        lines.append(f"Kernel: {event.kernel}")
    return "\n".join([*lines, event.detail]).strip()
