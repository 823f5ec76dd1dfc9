"""One test's share of a run of pytest, as if it had been a script."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from harness.values.observation import SCRIPT, Outcome, Problem, Raised, TestOutcome
from harness.verdicts.failures import without_incidentals

_TORCH = re.compile(r"'torch['.]|'Tensor'")


def file_of(test: str) -> str:
    return test.partition("::")[0]


def tests_in(outcome: Outcome) -> list[str]:
    """The node ids of its tests, and of the files in which none could be looked for."""
    return [node.id for node in outcome.tests or () if "::" in node.id or _is_stuck(node)]


def _is_stuck(node: TestOutcome) -> bool:
    return node.id.endswith(".py") and node.state in ("failed", "running")


def unreached(outcome: Outcome) -> list[str]:
    """The tests that a crash or a hang kept from running."""
    nodes = outcome.tests or ()
    stopped = any(node.state == "running" and not node.collecting for node in nodes)
    return [node.id for node in nodes if stopped and node.state == "waiting"]


def continued(first: Outcome, rest: Outcome) -> Outcome:
    """A run that was cut short, joined with one of the tests that it did not reach."""
    waiting = set(unreached(first))
    later = {node.id: node for node in rest.tests or () if node.id in waiting}
    return replace(
        rest,
        code=rest.code or 1,
        stdout=first.stdout + rest.stdout,
        stderr=first.stderr + rest.stderr,
        tests=tuple(later.get(node.id, node) for node in first.tests or ()),
    )


class Split:
    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome
        self._nodes: Mapping[str, TestOutcome] = {node.id: node for node in outcome.tests or ()}
        self._overhead = max(0.0, outcome.seconds - sum(node.seconds for node in self._nodes.values()))
        self._only_one = len(tests_in(outcome)) <= 1

    def of(self, test: str) -> Outcome | Problem:
        node = self._nodes.get(test) or self._stopped_above(test)
        if node is None and "" in self._nodes and self._nodes[""].state == "passed":
            return Problem("unsupported", "pytest finds no such test here")
        if node is None or node.state == "waiting" or (node.id == "" and node.state == "running"):
            return Problem("unfit", f"pytest did not get to it: {last_words(self._outcome)}")
        if node.state == "skipped":
            return Problem("unsupported", without_incidentals(node.output) or "it was skipped")
        if node.collecting and node.state == "failed" and not _involves_torch(node.raised):
            said = f"{node.raised.types[0]}: {node.raised.message}" if node.raised else node.output
            advice = ". Name its package with --with" if said.startswith("ModuleNotFoundError") else ""
            return Problem("unfit", f"pytest could not set it up: {without_incidentals(said)}{advice}")
        return self._as_a_script(node, file_of(test))

    def _stopped_above(self, test: str) -> TestOutcome | None:
        parts = file_of(test).split("/")
        parents = ("/".join(parts[:length]) for length in range(len(parts), -1, -1))
        found = (self._nodes.get(parent) for parent in parents)
        return next((node for node in found if node and node.state != "passed"), None)

    def _as_a_script(self, node: TestOutcome, file: str) -> Outcome:
        raised = node.raised if node.state == "failed" else None
        if raised:
            frames = (replace(frame, file=SCRIPT) if frame.file == file else frame for frame in raised.frames)
            raised = replace(raised, frames=tuple(frames))
        ended = node.state == "running"
        return replace(
            self._outcome,
            code=(node.code or 1) if ended else int(node.state == "failed"),
            limit=node.limit,
            seconds=self._outcome.seconds if ended else node.seconds,
            import_seconds=self._outcome.import_seconds + self._overhead,
            finished=node.state == "passed",
            stdout="",
            stderr=node.output,
            raised=raised,
            events=self._outcome.events if self._only_one else node.events,
            stopped_at=(),
            advancing=False,
            tests=None,
        )


def _involves_torch(raised: Raised | None) -> bool:
    """A collection error is a failure only then. Any other is a fault of the set-up."""
    if raised is None:
        return False
    return any(frame.is_torchs for frame in raised.frames) or bool(_TORCH.search(raised.message))


def last_words(outcome: Outcome) -> str:
    """Why pytest itself stopped."""
    lines = [line for line in (outcome.stderr.strip() or outcome.stdout).splitlines() if line.strip("= ")]
    errors = [line for line in lines if "error" in line.lower()]
    return without_incidentals((errors or lines or [f"exit status {outcome.code}"])[-1].strip("= "))
