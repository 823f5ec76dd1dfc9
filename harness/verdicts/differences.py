"""How the outputs on the two sides of a change differ, in words."""

import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from harness.knowledge.releases import WITHOUT_BOOLEANS
from harness.verdicts import digits, matching, side_by_side
from harness.verdicts.cells import Judged
from harness.verdicts.criteria.output import is_steady, printed, shift, unsteady_among
from harness.verdicts.evidence import Evidence
from harness.verdicts.history import Edge, History
from harness.verdicts.printing import Line, Printed, lines_of, quote, quote_difference, same_lines, same_warnings
from harness.verdicts.story import listed, name, where

_MOST_FINDINGS = 3
_MOST_CHANGES = 3


def first_difference(evidence: Evidence, history: History, edge: Edge) -> str:
    if only_became_booleans(evidence, edge):
        return " (only in that its comparisons give booleans and not bytes)"
    before, after = (printed(evidence, cell) for cell in edge)
    index = history.noise.first_difference(before, after) if history.noise else None
    if index is not None:
        old, new = quote_difference(before.line(index), after.line(index))
        still = _same_finding(before.lines, after.lines) or _nan_stays(before.lines, after.lines)
        return f" (from {old} to {new}{still}{_agreement(before, after, index)})"
    if unsteady_among(evidence, list(edge))[0] == [edge[0]] and is_steady(evidence, edge[1]):
        return " (it stops varying between runs: if that is the bug, this is its fix)"
    sizes = history.noise and shift(evidence, history.noise, *edge)
    return " (a number that varies went from about {:.3g} to {:.3g})".format(*sizes) if sizes else ""


def only_became_booleans(evidence: Evidence, edge: Edge) -> bool:
    """Every comparison did so in one release, which is seldom what a report is about."""
    if edge[0].column.build.version not in WITHOUT_BOOLEANS or edge[1].column.build.version in WITHOUT_BOOLEANS:
        return False
    before, after = (printed(evidence, cell).text for cell in edge)
    return before != after and same_lines(lines_of(matching.with_booleans(before)), lines_of(after))


def changes_an_agreement(evidence: Evidence, history: History, edge: Edge) -> bool:
    """Among many changes of output, such a one is the likeliest to be the bug's."""
    before, after = (printed(evidence, cell) for cell in edge)
    index = history.noise.first_difference(before, after) if history.noise else None
    return index is not None and bool(_agreement(before, after, index))


def changes_of_lines(evidence: Evidence, history: History) -> list[Edge]:
    """From each release that passes to the next, whatever fails between them."""
    passing = (cell for cell in history.releases if not cell.bad)
    changed = (pair for pair in itertools.pairwise(passing) if pair[0].output != pair[1].output)
    return [pair for pair in changed if not only_warnings_differ(evidence, history, pair)]


def across_failures(evidence: Evidence, history: History) -> list[Edge]:
    """Releases that print different things, with only failing ones between. Each must repeat itself in every run."""
    pairs = changes_of_lines(evidence, history) if history.by_output else []
    apart = (pair for pair in pairs if any(pair[0].position < at < pair[1].position for at in history.bad_positions))
    return [pair for pair in apart if all(_repeats_itself(evidence, cell) for cell in pair)]


def in_place_of_the_error(evidence: Evidence, history: History) -> list[Edge]:
    """Where every release lacks the error, the first changes of output since the report."""
    symptom = evidence.question.symptom
    if not (symptom and symptom.kind == "no error" and history.seen) or history.edges:
        return []
    since = [cell for cell in history.releases if cell.position >= (history.reported or 0) and cell.shown.clean]
    steady = itertools.pairwise(cell for cell in since if _repeats_itself(evidence, cell))
    changes = [pair for pair in steady if not same_lines(*(printed(evidence, cell).lines for cell in pair))]
    return changes[:_MOST_CHANGES]


def other_output_for_the_error(evidence: Evidence, history: History) -> str:
    edges = in_place_of_the_error(evidence, history)
    if not edges:
        return ""
    steps = [f"{quote(printed(evidence, edges[0][0]).text)} on {name(edges[0][0].column)}"]
    steps += [f"{quote(printed(evidence, edge[1]).text)} {where(*edge, 'from')}" for edge in edges]
    return f" In the error's place it prints {listed(steps)}. The first of those that is right may be the fix."


def _repeats_itself(evidence: Evidence, cell: Judged) -> bool:
    return len(cell.runs) > 1 and len({printed(evidence, cell, run).text for run in cell.runs}) == 1


def unchanged_since_the_report(evidence: Evidence, history: History, last_change: Edge) -> str:
    """A change of output from before the report is no fix of its bug."""
    passing = [cell for cell in history.releases if not cell.bad and cell.position >= last_change[1].position]
    reported, newest = next((cell for cell in passing[:-1] if cell.position == history.reported), None), passing[-1]
    if reported is None or not same_lines(printed(evidence, reported).lines, printed(evidence, newest).lines):
        return ""
    if side_by_side.come_to_agree(*(printed(evidence, cell).lines for cell in last_change)):
        return f" They agree even on {name(reported.column)}, where the bug was reported, so it may need that machine."
    return (
        f" That is no fix: the bug was reported on {name(reported.column)},"
        f" and {name(newest.column)} still prints the same."
    )


def hardly_moves(evidence: Evidence, last_change: Edge) -> str:
    """A script that prints how far off a result is may go on being as far off."""
    before, after = (printed(evidence, cell).lines for cell in last_change)
    now_agree = side_by_side.joining(before, after) or side_by_side.come_to_agree(before, after)
    if now_agree or same_lines(before, after) or not digits.keep_their_size(before, after):
        return ""
    return f" No number moves there by over {digits.A_LITTLE:.0%}: one that should be zero is as wrong as before."


def only_residues_move(evidence: Evidence, edges: Sequence[Edge]) -> str:
    """Each change in the order of a sum moves them, and some happen to cancel."""
    outputs = ([printed(evidence, cell).lines for cell in edge] for edge in edges)
    if evidence.question.repro.about_rounding or not all(digits.differ_only_in_residues(*pair) for pair in outputs):
        return ""
    return (
        "Nothing changes beyond rounding: only numbers under 0.0001 differ, as what rounding leaves of a zero does."
        " Unless such numbers are the bug, none of what follows is its start or its fix. "
    )


def only_reordered(evidence: Evidence, last_change: Edge) -> str:
    before, after = (list(itertools.chain(*printed(evidence, cell).lines)) for cell in last_change)
    if before == after or sorted(before) != sorted(after):
        return ""
    return " The last change only puts the same values in another order: unless that is the bug, it is no fix."


def _same_finding(before: Sequence[Line], after: Sequence[Line]) -> str:
    """What the script itself concludes, where that is as it was: the values that changed may be no fix."""
    old, new = ([line[-1] for line in lines if _is_a_finding(line)] for lines in (before, after))
    return f", while it still prints `{' '.join(new)}`" if old == new and 0 < len(new) <= _MOST_FINDINGS else ""


def _nan_stays(before: Sequence[Line], after: Sequence[Line]) -> str:
    """The first line that differs may lose its NaN while the reported one keeps it."""
    old, new = (sum(map(_nans_in, lines)) for lines in (before, after))
    return ", while it still prints `nan`: if that is the bug, this is no fix" if 0 < new <= old else ""


def _nans_in(line: Line) -> int:
    """The word in a label such as "nan gradient:" is no value."""
    label = line[: line.index(":")] if ":" in line else ()
    return line.count("nan") - (label.count("nan") if all(map(str.isidentifier, label)) else 0)


def _agreement(before: Printed, after: Printed, index: int) -> str:
    """Many a script prints two results that should be the same, so this tells which side has the bug."""
    if side_by_side.come_to_agree(before.lines, after.lines):
        return ", so that its two results now agree"
    if side_by_side.come_to_agree(after.lines, before.lines):
        return ", so that its two results now differ"
    if index in side_by_side.joining(before.lines, after.lines):
        return ", which now agrees with another of its results"
    has_left = index in side_by_side.joining(after.lines, before.lines)
    return ", which no longer agrees with another of its results" if has_left else ""


def _is_a_finding(line: Line) -> bool:
    return line[-1] in ("True", "False")


def warning_that_differs(evidence: Evidence, edge: Edge) -> str:
    before, after = (printed(evidence, cell).warnings for cell in edge)
    if bool(before) == bool(after):
        return ""
    return f" (it begins to warn {quote(after[0])})" if after else f" (it no longer warns {quote(before[0])})"


def only_warnings_differ(evidence: Evidence, history: History, edge: Edge) -> bool:
    before, after = (printed(evidence, cell) for cell in edge)
    if history.noise is None or same_warnings(before.warnings, after.warnings):
        return False
    return history.noise.same(before, replace(after, warnings=before.warnings))
