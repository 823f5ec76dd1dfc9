"""Recognises the form of a user's text, by its content, and turns it into a script."""

import ast
import re
import textwrap
from dataclasses import dataclass, field

from harness.errors import UsageError
from harness.repro import devices, header
from harness.repro.cited_docs import cited_docs
from harness.repro.commented import restore_decorators, restore_failing_lines
from harness.repro.interactive import echo, echo_gradients, echo_result
from harness.repro.mending import plain_characters, with_python_prompts, with_true_fences
from harness.repro.pasted import is_pasted_value, sift
from harness.repro.peers import leave_out_peers
from harness.repro.plots import print_plots
from harness.repro.report import Report
from harness.repro.seen_on import SeenOn, seen_on
from harness.repro.statements import operation
from harness.repro.symptom import read_symptom
from harness.repro.syntax import (
    comment_of,
    dedent,
    last_line,
    line_ranges,
    parse,
    repair,
    try_parse,
    without_docstrings,
)
from harness.repro.topic import faults_docs, has_picture, is_about_docs, tells_of_failure, topic_of
from harness.repro.traits import traits_of
from harness.repro.transcript import from_transcript, is_transcript
from harness.repro.variables import variables_in
from harness.values.repro import CitedDocs, Symptom, Topic

MAX_CHARACTERS = 1_000_000

_COMPARISONS = ("equal", "allclose", "isclose", "isnan", "isinf", "isfinite", "all", "any")
_FENCE = re.compile(r"(?m)^[ \t>]*(```|~~~\w*$)|```\s*$")
_ISSUE_HEADING = re.compile(r"(?im)^#+ .*\b(bug|reproduce)\s*$")
_COLLECT_ENV = re.compile(r"(print\()?[\w.]*\bcollect_env\.(main|get_pretty_env_info)\(\)\)?\s*")
_RESULT = re.compile(
    r"(?i)\b(result\w*|returns?|returned|wrong|incorrect|gives|outputs?|values?|should be\b(?= \W?\w))\b"
)
_GRADIENT = re.compile(r"(?i)\b(grad|gradient|derivative|backward|backprop\w*)s?\b")
_CODING = re.compile(r"\A((?:.*\n)?)[ \t]*#.*coding[:=][ \t]*(?!utf-?8)[-\w.]+.*", re.IGNORECASE)


@dataclass(frozen=True)
class Intake:
    script: str  # it compiles; but for a notebook's, each of its lines has the number that it had in the text
    symptom: Symptom | None
    seen_on: SeenOn
    is_bare: bool  # the text was only code and comments
    ranks: int | None = None  # where it has a block for each
    modules: dict[str, str] = field(default_factory=dict)  # the files that it gives beside the script
    variables: dict[str, str] = field(default_factory=dict)  # of the environment
    whole_graph: bool = False  # torch.compile was given fullgraph=True
    topic: Topic | None = None
    about_docs: bool = False
    faults_docs: bool = False
    cited_docs: CitedDocs = field(default_factory=CitedDocs)
    opening: str = ""  # its title and first sentence
    caveats: tuple[str, ...] = ()


def take_in(
    text: str, suffix: str, changes: list[str], title: str = "", *, keep_gpu: bool = False, keep_peers: bool = False
) -> Intake:
    is_notebook = re.match(r'\s*\{\s*"', text) is not None and (suffix == ".ipynb" or '"cells"' in text)
    not_code: set[int] = set()
    if is_notebook:
        from harness.repro.notebook import from_notebook

        report, not_code = from_notebook(text, changes)
        _within_limit("\n".join(filter(None, report.code)))
    elif re.match(r"(?i)\s*<(!doctype|html)", text):
        raise UsageError("it is a web page; give the issue's address, or save its raw text")
    else:
        report = _from_text(_within_limit(text), suffix, changes)
    report.title = title
    if not parse(_script(report, not_code)).body:
        raise UsageError("there is no Python code in it")
    releases = seen_on(report)
    may_lose_its_gpu = False
    if not report.is_bare:
        stated = header.read(_script(report, not_code))
        _leave_out_collect_env(report, changes)
        restore_decorators(report, changes)
        if not (keep_peers or stated.dependencies):
            leave_out_peers(report, changes)
        may_lose_its_gpu = not (keep_gpu or stated.header.device in ("cuda", "simulated"))
    if may_lose_its_gpu:
        devices.leave_out_gpu_scripts(report, changes)
    symptom = read_symptom(report, releases, changes)
    if may_lose_its_gpu:
        symptom = devices.move_to_the_cpu(report, symptom, changes)
    if symptom and symptom.kind in ("exception", "crash"):
        restore_failing_lines(report, changes)
    if symptom is None and not report.is_bare:
        devices.note_an_unused_device(report)
        _print_results(report, changes)
    script = _script(report, not_code)
    if script.count("displayhook(") > text.count("displayhook("):
        changes.append("Bare expressions print their values, through displayhook(), as they did for the reporter.")
    # The script is saved as UTF-8 for each run, whatever its first lines declared.
    script = _CODING.sub(r"\1", script).rstrip() + "\n"
    return Intake(
        script,
        symptom,
        releases,
        is_bare=report.is_bare,
        ranks=report.ranks,
        modules=report.modules,
        variables={} if report.is_bare else variables_in(report),
        whole_graph=report.whole_graph,
        topic=None if report.is_bare else topic_of(report, script, symptom, changes),
        about_docs=is_about_docs(report),
        faults_docs=faults_docs(report),
        cited_docs=cited_docs(report, script) if is_about_docs(report) else CitedDocs(),
        opening=report.opening,
        caveats=tuple(report.caveats),
    )


def _leave_out_collect_env(report: Report, changes: list[str]) -> None:
    """It is no part of a bug, and on some releases it fails where there is no pip."""
    calls = [index for index, line in enumerate(report.code) if _COLLECT_ENV.fullmatch(line)]
    for index in calls:
        report.code[index] = "pass"
    if calls:
        changes.append(f"Left out {line_ranges(index + 1 for index in calls)}: it only describes the machine.")


def _print_results(report: Report, changes: list[str]) -> None:
    """With no symptom to follow, only what the script prints can be compared."""
    print_plots(report, changes)
    as_written = [line.replace("displayhook(", "(") for line in report.code]
    if _shows_nothing(as_written):
        remarked = {index + 1 for index, line in enumerate(report.code) if re.search(r"[^\W\d]{2}", comment_of(line))}
        report.code = echo(report.code, lambda tree: [node for node in tree.body if _is_for_show(node, remarked)])
    if _shows_nothing(report.code) and _GRADIENT.search(report.headline) and not tells_of_failure(report):
        report.code = echo_gradients(report.code)
    if _shows_nothing(report.code) and _is_about_a_result(report):
        report.code = echo_result(report.code)


def _shows_nothing(code: list[str]) -> bool:
    """Whether the bug can only lie in values that it does not print. A simulated GPU may have none to give."""
    traits = traits_of("\n".join(code).replace("cuda.manual_seed", "manual_seed"))  # seeding needs no GPU
    return not (traits.prints or traits.checks or traits.mentions_cuda)


def _is_about_a_result(report: Report) -> bool:
    """It speaks of one or of what should be, or has a picture, which is most likely of what the code gave."""
    return (any(map(_RESULT.search, report.prose)) or has_picture(report)) and not tells_of_failure(report)


def _is_for_show(statement: ast.stmt, remarked: set[int]) -> bool:
    """A call may be there for what it does. A bare comparison or attribute can only be there for its value."""
    is_a_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return last_line(statement) in remarked or not is_a_call or operation(statement) in _COMPARISONS


def _script(report: Report, not_code: set[int]) -> str:
    return "\n".join(line for index, line in enumerate(report.code) if index not in not_code)


def _within_limit(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise UsageError(f"it has more than {MAX_CHARACTERS:,} characters; keep large data in a file beside it")
    return text


def _from_text(text: str, suffix: str, changes: list[str]) -> Report:
    lines = repair(text, changes).split("\n")
    if suffix in (".py", "") and (code := _as_it_is(lines, changes)) is not None:
        return _whole_script(lines, code, changes)
    plain = [plain_characters(line) for line in lines]
    if suffix in (".py", "") and plain != lines and (code := _as_it_is(plain, changes)) is not None:
        report = _whole_script(plain, code, changes)
    else:
        report = _from_mixed(plain, suffix, changes)
        if left_out := _left_out(plain, report.code):
            changes.append(f"Left out {line_ranges(left_out)}: text, commands or output.")
    if mended := [index + 1 for index, line in enumerate(report.code) if line and plain[index] != lines[index]]:
        changes.append(f"Replaced curly quotes or HTML entities at {line_ranges(mended)}.")
    return report


def _as_it_is(lines: list[str], changes: list[str]) -> list[str] | None:
    if try_parse("\n".join(lines)):
        return lines
    if try_parse("\n".join(dedented := dedent(lines))):
        changes.append("Removed the indentation that every line had.")
        return dedented
    return None


def _whole_script(lines: list[str], code: list[str], changes: list[str]) -> Report:
    """A file that parses. Pasted output can parse too, as `tensor([0, 0])` does, and would only raise NameError."""
    tree = parse("\n".join(code))
    imports_it = any(isinstance(node, ast.alias) and node.name in ("tensor", "*") for node in ast.walk(tree))
    defines_it = imports_it or re.search(r"(?m)^[ \t]*(def tensor\b|tensor *=)", "\n".join(code))
    pasted = [
        index
        for node in tree.body
        if isinstance(node, ast.Expr) and code[node.lineno - 1].startswith("tensor(") and is_pasted_value(node.value)
        for index in range(node.lineno - 1, last_line(node))
    ]
    if defines_it or not pasted or len(tree.body) == 1:
        return Report(lines, code, is_bare=True)
    changes.append(f"Left out {line_ranges(index + 1 for index in pasted)}: output.")
    gone = set(pasted)
    return Report(lines, ["" if index in gone else line for index, line in enumerate(code)], set(range(len(lines))))


def _from_mixed(lines: list[str], suffix: str, changes: list[str]) -> Report:
    lines = with_true_fences(lines, changes)
    outside_docstrings = without_docstrings("\n".join(lines))
    if not (_FENCE.search(outside_docstrings) or _ISSUE_HEADING.search(outside_docstrings)):
        prompted = with_python_prompts(lines, ("$",), changes)
        if is_transcript(prompted):
            changes.append("Removed the prompts of the session.")
            return Report(prompted, from_transcript(prompted, changes, set()))
        if suffix == ".py":
            return Report(lines, sift(lines, changes, set(), strict=True), verbatim=set(range(len(lines))))

    from harness.repro.markdown import from_markdown

    return from_markdown(textwrap.dedent("\n".join(lines)).split("\n"), changes)


def _left_out(lines: list[str], script: list[str]) -> list[int]:
    """The numbers of the lines that were blanked, with the blank lines among them."""
    numbers: list[int] = []
    in_a_run = False
    for number, (before, after) in enumerate(zip(lines, script, strict=True), start=1):
        if after.strip():
            in_a_run = False
        elif before.strip(" \t.>:"):
            numbers += range(numbers[-1] + 1 if in_a_run else number, number + 1)
            in_a_run = True
    return numbers
