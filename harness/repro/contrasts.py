"""Statements that may be there only to show a correct error. A script would stop at them, before the bug."""

import ast
import re
from collections import Counter

from harness.knowledge.messages import INTERNAL_ASSERT
from harness.repro import statements, wording
from harness.repro.evidence import Evidence, Shown
from harness.repro.printed import ERROR_NAME
from harness.repro.report import Report
from harness.repro.syntax import last_line, line_ranges, suppressing

_RAISES = re.compile(rf"\b{ERROR_NAME}\b|(?i:\b(raises|throws|errors?|rejected|refused|fails)\b)")
_DENIED = re.compile(
    r"(?i)\b(no|not|nothing|without|never|but)\b|n't|(?<!as it )\bshould\b|(?<!as )(?<!in )(?<!the )\bexpect"
)
_FAILS_WITH = re.compile(rf"\b(?:crash(?:es)?|fails?) with (?:an? )?`?({ERROR_NAME})")
_MAY_BE_A_CHECK = re.compile(r"(Runtime|Value|Index)Error: ")
_AFTER_AN_ERROR = re.compile(r"(?i)\b(after|despite) (an? |the |raising an? )?(error|exception)\b(?! message)")
_APPROVED = re.compile(
    r"(?i)\b(correct(ly)?|properly|rightly|good|ok|fine|as (expected|it should|intended)"
    r"|(in|the) expected \W?\w*(error|exception))\b"
)


def leave_out_contrasts(report: Report, tree: ast.Module, evidence: Evidence, changes: list[str]) -> bool:
    """Blanks them in the report's code, and says whether there were any."""
    raising, approved = _raising(report, tree, evidence)
    if not raising:
        return False
    said = [each for each in evidence.said if not wording.offers_a_choice(each.text)]
    remarks = [each.text for each in said if each.section != "contrast"]
    lacks = any(map(wording.lacks_error, remarks))
    wants = any(wording.wants_error(each.text, each.section == "expected") for each in said)
    others = [node for node in tree.body if node not in raising]
    tried = Counter(statements.operation(node) for node in others)
    too = any(re.search(r"(?i)\b(too|also|as well|same|both|consistent)", remark) for remark in remarks)
    if lacks or (wants and too):
        approved |= {node for node in raising if statements.operation(node) and tried[statements.operation(node)]}
    if lacks or _is_about_a_value(evidence):  # a session that goes on to a value has the bug there
        valued = max((each.owner or 0 for each in evidence.shown if each.kind == "value" and each.is_direct), default=0)
        approved |= {node for node in raising if last_line(node) <= valued}
    if _is_missed_elsewhere(evidence, raising, others):
        approved |= raising
    approved |= raising & _errors_before_the_crash(tree, evidence)
    approved |= {node for node in raising & statements.of_numpy_alone(tree) if tried[statements.operation(node)]}
    approved -= _with_the_titles_error(tree, evidence)
    if not any(map(statements.operation, tree.body if raising - approved else others)):
        return False
    per_line = Counter(node.lineno for node in tree.body)
    indices = [
        index for node in approved if per_line[node.lineno] == 1 for index in range(node.lineno - 1, last_line(node))
    ]
    report.set_aside(indices)
    if indices:
        where = line_ranges(index + 1 for index in indices)
        changes.append(f"Left out the code at {where}, which only shows a correct error and would end the script.")
    return bool(indices)


def _is_about_a_value(evidence: Evidence) -> bool:
    """The title says what is returned, and tells of no failure."""
    title = "".join(evidence.opening[:1])
    if _shows_an_internal_assert(evidence):
        return False
    return bool(re.search(r"(?i)\breturn(s|ed)\b", title)) and not wording.ANY_FAILURE.search(title)


def _with_the_titles_error(tree: ast.Module, evidence: Evidence) -> set[ast.stmt]:
    """What a title says the code "crashes with" is no correct error, though a better one is wished for."""
    named = tuple(found[1] for title in evidence.opening[:1] for found in wording.claims(_FAILS_WITH, title))
    at = _top_level_by_line(tree)
    errors = (each for each in evidence.shown if each.kind == "exception" and each.text.startswith(named))
    return {at[each.owner] for each in errors if each.owner in at}


def _shows_an_internal_assert(evidence: Evidence) -> bool:
    return any(INTERNAL_ASSERT.found_in(each.text) for each in evidence.shown)


def _errors_before_the_crash(tree: ast.Module, evidence: Evidence) -> set[ast.stmt]:
    """Where a report opens on a crash, a bare call whose only result is an ordinary error is not the bug."""
    if not any(any(wording.claims(wording.CRASH, text)) for text in evidence.opening):
        return set()
    at = _top_level_by_line(tree)
    refused, crashing = set(), set()
    for each in evidence.shown:
        if each.owner in at and (each.kind == "crash" or INTERNAL_ASSERT.found_in(each.text)):
            crashing.add(at[each.owner])
        elif each.owner in at and each.kind == "exception" and each.is_direct and each.stance != "contrast":
            refused.add(at[each.owner])
    last_call = max((node.lineno for node in tree.body if statements.operation(node)), default=0)
    return {node for node in refused - crashing if isinstance(node, ast.Expr) and node.lineno < last_call}


def _is_missed_elsewhere(evidence: Evidence, raising: set[ast.stmt], others: list[ast.stmt]) -> bool:
    """Whether an error is wished for from another call of the script than those that raise: "`f` should raise"."""
    subjects = " ".join(wording.subject_of_a_wish(each.text) for each in evidence.said if each.section != "contrast")
    if re.search(r"(?i)\b(it|they) $", subjects.rstrip() + " "):
        subjects += "".join(evidence.opening[:1])  # what the title names
    named = set(re.findall(r"[`.](\w+)", subjects))  # as code: in "an empty tensor", neither word is a call
    if _shows_an_internal_assert(evidence):
        return False
    names_another = any(statements.operation(node) in named for node in others)
    return names_another and not any(statements.operation(node) in named for node in raising)


def survive_errors(report: Report, tree: ast.Module, evidence: Evidence, changes: list[str]) -> bool:
    """Where the bug is in what an error leaves behind, the script must get past it. Says whether it was made to."""
    if not _AFTER_AN_ERROR.search(" ".join(evidence.opening)) or statements.catches_errors(tree):
        return False
    raising, _ = _raising(report, tree, evidence)
    passed = [node for node in tree.body[:-1] if node in raising and isinstance(node, ast.Expr) and not node.col_offset]
    if passed:
        report.code = suppressing("\n".join(report.code), passed, "Exception").split("\n")
        where = line_ranges(node.lineno for node in passed)
        changes.append(f"The script goes on after the error at {where}, since the report is about what follows it.")
    return bool(passed)


def go_on_past_errors(report: Report, tree: ast.Module, evidence: Evidence, changes: list[str]) -> bool:
    """Where one call raises, a later one like it does not, and no words say which is wrong, both are watched.

    The error is caught in the report's code, on the line where it was pasted. Says whether that was done.
    """
    if any(wording.ANY_FAILURE.search(each.text) for each in evidence.said if each.owner is None):
        return False
    errors = [each.text for each in evidence.shown if each.kind == "exception"]
    if not errors or not all(_MAY_BE_A_CHECK.match(text) and not INTERNAL_ASSERT.found_in(text) for text in errors):
        return False
    at = _top_level_by_line(tree)
    raising, _ = _raising(report, tree, evidence)
    if len(raising) != 1:
        return False
    node = raising.pop()
    first, below = node.lineno - 1, last_line(node)
    later = (each for each in at.values() if each.lineno > below and each.lineno - 1 not in report.asides)
    tried = statements.operation(node)
    twins = (each for each in later if statements.operation(each) == tried and not statements.tries_numpy(each))
    has_twin = any(ast.dump(each) != ast.dump(node) for each in twins)
    if not (tried and has_twin) or node.col_offset or report.code[below].strip()[:1] not in ("", "#"):
        return False
    report.code[first] = f"try: {report.code[first]}"
    report.code[below] = "except Exception as error: print(type(error).__name__)"
    changes.append(
        f"The script goes on after the error at line {node.lineno}, since the bug may be that of either call."
    )
    return True


def _top_level_by_line(tree: ast.Module) -> dict[int, ast.stmt]:
    top_level = set(tree.body)
    return {index: node for index, node in statements.by_line(tree).items() if node in top_level}


def _raising(report: Report, tree: ast.Module, evidence: Evidence) -> tuple[set[ast.stmt], set[ast.stmt]]:
    """The statements that the report shows to raise, and those of them whose error it calls right."""
    at, of_numpy = _top_level_by_line(tree), statements.of_numpy_alone(tree)
    raising = {
        at[each.owner]
        for each in evidence.shown
        if each.kind == "exception" and each.owner in at and each.stance != "expected"
        if each.is_direct or at[each.owner] in of_numpy or _ends_the_output(each, at[each.owner], tree, evidence)
    }
    raising |= {at[index] for index in report.ends_in_error if index in at}
    approved = set()
    for number, node in at.items():
        if number == last_line(node) - 1:
            remark = _remark(report.code, node, at)
            if _RAISES.search(remark) and not _DENIED.search(remark.partition("Error: ")[0]):
                raising.add(node)
            if node in raising and (_APPROVED.search(remark) or number in report.asides) and "but" not in remark:
                approved.add(node)
    return raising, approved


def _ends_the_output(error: Shown, statement: ast.stmt, tree: ast.Module, evidence: Evidence) -> bool:
    """It is pasted under what the script printed, and only this statement comes after the last print."""
    follows_a_value = any(each.kind == "value" and each.run == error.run for each in evidence.shown)
    return (
        follows_a_value
        and [statements.prints(node) for node in tree.body[-2:]] == [True, False]
        and statement is tree.body[-1]
    )


def _remark(code: list[str], node: ast.stmt, at: dict[int, ast.stmt]) -> str:
    """The comment on a statement's last line, or else the one that introduces it."""
    trailing = code[last_line(node) - 1].encode()[node.end_col_offset :].decode(errors="replace").strip(" ;#")
    above = code[node.lineno - 2].strip() if node.lineno > 1 else ""
    introduces = above.startswith("#") and (above.endswith(":") or node.lineno - 3 not in at)
    is_alone = isinstance(node, ast.Expr) or last_line(node) not in at
    return (trailing or (above if introduces and is_alone else ""))[: wording.LONGEST]
