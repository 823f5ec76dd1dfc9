"""Decides what a report says goes wrong. A wrong symptom is worse than none, so a doubtful report has none."""

import ast
import itertools
import re
from collections import Counter

from harness.errors import UsageError
from harness.knowledge.messages import INTERNAL_ASSERT, RANK_KILLED, SCRIPT_FAILED
from harness.repro import printed, statements, wording
from harness.repro.contrasts import go_on_past_errors, leave_out_contrasts, survive_errors
from harness.repro.evidence import Evidence, Sentence, Shown
from harness.repro.gathering import gather
from harness.repro.graph_breaks import make_breaks_raise
from harness.repro.interactive import echo_each, echo_last, echo_sizes
from harness.repro.outputs import gives_only_sizes, wrong_output
from harness.repro.report import Report
from harness.repro.reruns import leave_out_reruns
from harness.repro.seen_on import SeenOn
from harness.repro.syntax import last_line, parse
from harness.values.repro import Symptom

_NAMED_ERROR = re.compile(rf"\b(?!Error|Exception){printed.ERROR_NAME}\b")
_RAISED = re.compile(
    rf"(?:^|(?i:\b(?:raises|throws|raised|fails with|crashes with|results in|causes"
    r"|will (?:cause|raise|throw)|get|got|gives)) (?:an? )?`?"
    r"|\b(?=\w+`? (?:occurs|occurred|(?:is|was|gets) (?:raised|thrown))\b))"
    rf"({_NAMED_ERROR.pattern})"
)
_QUOTED_MESSAGE = re.compile(
    r"(?i)\b(?:(?:raises|throws|fails with) (?:an? )?|(?:error|exception|message)(?: is| says| saying|:)? "
    r"""|(?:causes|gives|gets?|got) (?:an? |the )?(?=[`"][^`"]+[`"] (?:error|exception)\b))"""
    r"""[`"]((?:[^`" ]+ ){2,}[^`"]+)[`"]"""
)
# Nobody writes a sentence of their own like these, so they need neither a class nor quotes.
_PLAINLY_A_MESSAGE = re.compile(
    r"('\w+' object|module '[\w.]+') has no attribute '\w+'|\"\w+\" not implemented for '\w+'"
    r"|\w+\(\) got an unexpected keyword argument '\w+'|INTERNAL ASSERT FAILED|Tried to allocate [\d.]+ ?\w+"
)
_AN_INTERNAL_ASSERT = re.compile(r"(?i)\binternal[ _]assert")
_MESSAGE_WISHED_FOR = re.compile(r"(?i)\bshould (?:see|get|raise|throw|say) (?:\w+ )?`(\w+: (?:[^` ]+ ){2,}[^`]+)`")
_OF_WORDING = re.compile(r"(?i)\b((?<!an )error message|better(?! to| if)|clearer|misleading|confusing)\b")
_LIKEWISE = re.compile(r"(?i)\b(also|likewise) (raise|throw|error|fail)|\b(as well|too)\W*$|\bthe same (error|exc)")
# The reporter's own Ctrl-C, and a launcher's word that a rank failed.
_NOT_THE_BUG = re.compile(r"^KeyboardInterrupt|\b(ProcessRaisedException|ChildFailedError)\b|-- Process \d+ terminated")
_CHECKER = re.compile(r"(?i)\b(mypy|pylint|pyright|pylance|flake8|type[- ]checker)(?=s?\b)")
_OF_TYPES = re.compile(r"(?i)\b(typ(e|ing) (hint|annotation|stub|signature)|stub)s?\b")
_EDITOR = re.compile(r"(?i)\b(pycharm|intellisense|vs ?code)\b")


def read_symptom(report: Report, releases: SeenOn, changes: list[str]) -> Symptom | None:
    """Also edits the report's code so that the symptom can show: contrasts go, and pasted values are printed."""
    if report.is_bare:
        return None
    leave_out_reruns(report, releases, changes)
    tree = parse("\n".join(report.code))
    evidence = gather(report, tree, releases)
    report.opening = " ".join(evidence.opening)
    if survive_errors(report, tree, evidence, changes):
        report.code = echo_last(report.code)
        return None
    if leave_out_contrasts(report, tree, evidence, changes):
        tree = parse("\n".join(report.code))
        evidence = gather(report, tree, releases)
    elif go_on_past_errors(report, tree, evidence, changes):
        return None
    output, silent = wrong_output(report, tree, evidence)
    if silent:
        report.code = echo_each(report.code, set(silent))
    if gives_only_sizes(output, tree):
        report.code = echo_sizes(report.code)
    symptom = make_breaks_raise(
        report, parse("\n".join(report.code)), evidence, _choose(evidence, tree, output), changes
    )
    if checker := _checker_meant(report.opening, evidence, symptom):
        raise UsageError(
            f"the report is about what {checker} says of the code, which running it can't show. "
            "Write a script that runs a checker and asserts on its result, and give the checker with --with"
        )
    return symptom


def _checker_meant(opening: str, evidence: Evidence, symptom: Symptom | None) -> str:
    """An error that is only quoted in a sentence may be the checker's own. An editor may be only where it was run."""
    has_traceback = any(each.kind == "exception" and each.source == "pasted" for each in evidence.shown)
    if symptom and (symptom.kind in ("crash", "hang") or (symptom.kind == "exception" and has_traceback)):
        return ""
    words = " ".join(each.text for each in evidence.said) if _OF_TYPES.search(opening) else opening
    found = _CHECKER.search(words) or (None if symptom else _EDITOR.search(opening))
    return re.sub("(?i)^type", "a type", found[0]) if found else ""


def _choose(evidence: Evidence, tree: ast.Module, output: Symptom | None) -> Symptom | None:
    seen = [each for each in evidence.shown if each.stance in ("actual", "neutral") or _nobody_expects(each)]
    said = [each for each in evidence.said if each.section != "contrast" and not wording.tells_of_the_design(each.text)]
    facts = [each.text for each in said if each.section != "expected"]
    if crash := next((each for each in seen if each.kind == "crash" or RANK_KILLED.found_in(each.text)), None):
        return Symptom("crash", printed.crash_name(crash.text))
    error = _exception(seen, tree) or _faulted_message(seen, facts)
    # Beside a traceback, only a crash or a hang that the report opens with is its subject.
    place = evidence.shown.index(error) if error else 0
    earlier = [each.text for each in said if each.section != "expected" and each.follows <= place]
    opening = [text for text in earlier if len(text.split()) > 4 or text is earlier[0]][:2]
    if not error and _opens_on_running_out(evidence.opening, tree):
        return Symptom("exception", "out of memory")
    if stopped := _crash_or_hang(opening if error else facts):
        return stopped
    if error:
        if _may_be_a_contrast(error, seen, facts):
            return None
        return Symptom("exception", _with_message(error.text, facts), _wanted_message(evidence, error))
    if _misses_an_error(said, facts, output):
        return output if _may_swallow_it(said, tree) else Symptom("no error", _wanted_error(said))
    warning = next((Symptom("warning", each.text) for each in seen if each.kind == "warning"), None)
    if warning and _is_about_a_warning(evidence, said, tree) and not any(map(_says_wrong, facts)):
        return warning
    # Output that is pasted beside another complaint is only there for the record.
    if any(any(wording.claims(wording.OTHER_TROUBLE, text)) for text in facts) and not any(map(_says_wrong, facts)):
        output = output if output and output.expected else None
    if output and not output.text and any(each.kind == "exception" for each in seen):
        output = None  # what came in place of the expected output is that error
    is_only_news = not facts or all(len(text.split()) <= 4 for text in facts)
    return output or _mentioned_exception(seen, said) or (warning if is_only_news else None) or _wished_away(said)


def _opens_on_running_out(opening: list[str], tree: ast.Module) -> bool:
    """Of the host's memory, and at once: a leak is better measured."""
    is_told = any(any(wording.claims(wording.OUT_OF_MEMORY, text)) for text in opening)
    return is_told and not re.search(r"(?i)leak|cuda|gpu", " ".join([*opening, ast.unparse(tree)]))


def _with_message(error: str, facts: list[str]) -> str:
    """A traceback that breaks off gives only a class or an assert's condition, and the title may have the words."""
    is_a_condition = re.search(r"[=!]=|&&|\|\|", error) and not INTERNAL_ASSERT.found_in(error)
    if is_a_condition and any(map(_AN_INTERNAL_ASSERT.search, facts[:1])):
        return f"{error} INTERNAL ASSERT FAILED"
    said = (found[0] for text in facts[:1] for found in wording.claims(_PLAINLY_A_MESSAGE, text))
    return ": ".join([error, *itertools.islice(said, 1)]) if _NAMED_ERROR.fullmatch(error) else error


def _is_about_a_warning(evidence: Evidence, said: list[Sentence], tree: ast.Module) -> bool:
    """The report complains of it, or calls it an error and has no other, or its script turns warnings on."""
    is_called_an_error = not evidence.with_traceback and any(map(_announces_an_error, said))
    if is_called_an_error or any("warn" in each.text.lower() for each in said):
        return True
    return re.search(r"(simplefilter|filterwarnings)\('(?!ignore)", ast.unparse(tree)) is not None


def _wished_away(said: list[Sentence]) -> Symptom | None:
    """A report may name its hang or its crash only in what it expects: "it should not hang"."""
    denials = [each.text for each in said if each.section == "expected" and wording.denies(each.text)]
    if any(map(wording.HANG.search, denials)):
        return Symptom("hang")
    crash = next(filter(None, map(wording.CRASH.search, denials)), None)
    return Symptom("crash", printed.crash_name(crash[0])) if crash else None


def _nobody_expects(shown: Shown) -> bool:
    """Reporters often paste what they got under "Expected behavior"."""
    return shown.kind == "exception" and shown.stance == "expected" and INTERNAL_ASSERT.found_in(shown.text)


def _says_wrong(text: str) -> bool:
    return wording.WRONG_VALUE.search(text) is not None


def _exception(seen: list[Shown], tree: ast.Module) -> Shown | None:
    """The first that was pasted, since the script ends there. If it catches them, the rarest that has a class."""
    errors = [each for each in seen if each.kind == "exception" and each.source != "prose"]
    errors = [each for each in errors if not _NOT_THE_BUG.search(each.text)]
    errors = [each for each in errors if not SCRIPT_FAILED.found_in(each.text)] or errors  # the cause follows that
    pasted = [each for each in errors if each.source == "pasted"]
    handlers = statements.handlers(tree)
    if handlers:
        in_one_block = Counter((each.block, each.text) for each in pasted)
        pasted.sort(key=lambda each: (": " not in each.text, in_one_block[each.block, each.text]))
    error = next(iter(pasted + errors), None)
    if error is None and any(node.name and statements.prints(node) for node in handlers):
        words = printed.words_of_strings(tree)
        error = next((each for each in seen if each.kind == "words" and _unexplained(each.text, words)), None)
        if error:
            typed = re.search(rf"\b{printed.ERROR_NAME}: .*", error.text)
            error.text = typed[0] if typed else _unexplained(error.text, words)
    if error:
        error.text = re.sub(r"^(Error|Exception): (?=\w*Error: )|^Error: ?", "", error.text).rstrip(":")
    return error


def _faulted_message(seen: list[Shown], facts: list[str]) -> Shown | None:
    """Where the report opens on what an error says, a lone pasted sentence is that, though it has no class."""
    pasted = [each for each in seen if each.source == "pasted"]
    is_lone = [each.kind for each in pasted] == ["words"]
    return pasted[0] if is_lone and any(map(wording.faults_a_message, facts[:1])) else None


def _unexplained(line: str, words: set[str]) -> str:
    """The line without the label that a handler printed before the message, or nothing if all of it is a label."""
    label, colon, message = line.partition(": ")
    if colon and words.issuperset(re.findall(r"[^\W\d]+", label)):
        line = message
    return line if len(set(re.findall(r"[^\W\d]+", line)) - words) >= 3 else ""


def _may_be_a_contrast(error: Shown, seen: list[Shown], facts: list[str]) -> bool:
    """Whether the complaint seems to be about other code: an error that is missing there, or a wrong value."""
    if (
        error.stance == "actual"
        or INTERNAL_ASSERT.found_in(error.text)
        or any(map(wording.faults_a_message, facts[:1]))
    ):
        return False
    goes_on = any(each.kind == "value" and each.is_direct and each.run > error.run for each in seen)
    return any(map(wording.lacks_error, facts[:4])) or (error.is_direct and goes_on and any(map(_says_wrong, facts)))


def _crash_or_hang(facts: list[str]) -> Symptom | None:
    for text in facts:
        for found in wording.claims(wording.CRASH, text):
            named = [printed.crash_name(each[0]) for fact in facts for each in wording.claims(wording.CRASH, fact)]
            return Symptom("crash", next((name for name in named if name != "Crash"), printed.crash_name(found[0])))
        if any(wording.claims(wording.HANG, text)):
            return Symptom("hang")
    return None


def _misses_an_error(said: list[Sentence], facts: list[str], output: Symptom | None) -> bool:
    wishes = [each.text for each in said if wording.wants_error(each.text, each.section == "expected")]
    choices = wishes + [each.text for each in said if each.section == "expected" or each.text.startswith("Either")]
    if any(map(wording.offers_a_choice, choices)) or any(re.search(r"(?i)\bwarn", wish) for wish in wishes):
        return False
    lacks = any(map(wording.lacks_error, facts))
    # An error that is named only after the wish for it is what other inputs get.
    before_wish = itertools.takewhile(lambda text: text not in wishes, facts)
    raises = any(any(wording.claims(_RAISED, text)) for text in before_wish)
    raises &= not any(map(_LIKEWISE.search, wishes))  # and so is one that is wished for here too
    about_wording = any(map(_OF_WORDING.search, facts))
    crashes = any(re.search(r"(?i)\b(crash(es|ed)?|internal assert)\b", text) for text in facts)
    if crashes or (not lacks and (raises or about_wording)):
        return False
    if wishes:
        return True
    expects_a_value = output is not None and bool(output.expected)
    return lacks and not (expects_a_value or any(map(_says_wrong, facts)) or _complains_of_an_error(said))


def _complains_of_an_error(said: list[Sentence]) -> bool:
    """The prose says that something fails. Then a comment that a part raises no error only marks the contrast."""
    prose = [each.text for each in said if not each.is_comment and each.section == "neutral"]
    return any(map(wording.FAILS.search, prose)) and not any(map(wording.lacks_error, prose))


def _may_swallow_it(said: list[Sentence], tree: ast.Module) -> bool:
    """Whether the script might catch the error that is wanted. A comment that misses it shows where it would come."""
    tries = [node for node in ast.walk(tree) if isinstance(node, ast.Try | ast.With)]
    end_of_catching = max((last_line(node) for node in tries), default=0)
    marked = [each.owner for each in said if each.owner is not None and wording.lacks_error(each.text)]
    return statements.catches_errors(tree) and not any(owner >= end_of_catching for owner in marked)


def _wanted_message(evidence: Evidence, got: Shown) -> str:
    """The error that the report says should come in place of that one. For an internal assert, any that it quotes."""
    errors = [each for each in evidence.shown if each.kind == "exception" and not INTERNAL_ASSERT.found_in(each.text)]
    pasted = [each.text for each in errors if each.stance == "expected"]
    if INTERNAL_ASSERT.found_in(got.text):
        pasted += [each.text for each in errors if each.source == "prose"]
    wishes = (each.text for each in evidence.said if each.section == "expected")
    quoted = [found[1] for text in wishes for found in wording.claims(_MESSAGE_WISHED_FOR, text)]
    return next(iter(pasted + quoted), "")


def _wanted_error(said: list[Sentence]) -> str:
    wishes = (each.text for each in said if wording.wants_error(each.text, each.section == "expected"))
    return next((found[0] for found in map(_NAMED_ERROR.search, wishes) if found), "")


def _mentioned_exception(seen: list[Shown], said: list[Sentence]) -> Symptom | None:
    """One that the prose or a comment quotes, or only names."""
    errors = (each for each in seen if each.kind == "exception" and not _NOT_THE_BUG.search(each.text))
    if quoted := next(errors, None):
        return Symptom("exception", quoted.text)
    for each in said:
        is_fact = each.section != "expected" or re.search(r"(?i)\b(above|this) code\b", each.text)
        if is_fact and wording.stance(each.text) != "contrast":
            for found in wording.claims(_RAISED, wording.with_error_names(each.text)):
                return Symptom("exception", found[1])
            for found in wording.claims(_QUOTED_MESSAGE, each.text):
                return Symptom("exception", found[1])
            for found in wording.claims(_PLAINLY_A_MESSAGE, each.text):
                return Symptom("exception", found[0])
            if any(wording.claims(_AN_INTERNAL_ASSERT, each.text)):
                return Symptom("exception", "INTERNAL ASSERT FAILED")
    return _set_off_message(said)


def _set_off_message(said: list[Sentence]) -> Symptom | None:
    """A whole line in backticks or in bold that calls itself an error, or that follows "this is the error:"."""
    for before, each in itertools.pairwise(said):
        found = re.match(r"(?:`|\*\*)((?:[^`* ]+ ){4,}[^`*]+)", each.text)
        if found and (_announces_an_error(before) or found[1].startswith("Error")):
            return Symptom("exception", found[1])
    return None


def _announces_an_error(said: Sentence) -> bool:
    return said.section != "expected" and re.search(r"(?i)\b(error|exception)\b[^.]*:$", said.text) is not None
