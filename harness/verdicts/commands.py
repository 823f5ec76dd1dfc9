"""The commands that ask a question again."""

import shlex

from harness.values.question import Question
from harness.values.repro import Header
from harness.verdicts.history import History

PASTED_NAME = "repro.py"


def command(question: Question, name: str, *options: str) -> str:
    return shlex.join(_words(question, name, question.repro.target, *options))


def for_row(question: Question) -> str:
    return command(question, "bisect", *_row_flags(question))


def for_package(question: Question, package: str, build: str) -> str:
    return command(question, "bisect", "--package", package, "--torch", build)


def for_pasted_script(question: Question, history: History) -> str:
    """For the script without its header, saved as PASTED_NAME: options say what the header and the report did."""
    repro = question.repro
    words = _words(question, "bisect", PASTED_NAME, *_row_flags(question))
    words = [word for word in words if not word.startswith("--arg=")]
    given = {word.partition("=")[0] for word in words}
    hunted = {} if question.expect or question.ratio else _hunted(repro.header, history)
    defaults = Header()
    options = {
        **hunted,
        "--device": repro.header.device != defaults.device and repro.header.device,
        "--timeout": repro.header.timeout != defaults.timeout and f"{repro.header.timeout:g}",
        "--ranks": repro.header.ranks,
    }
    more = [option if value is True else f"{option}={value}" for option, value in options.items() if value]
    more = [word for word in more if word.partition("=")[0] not in given]
    more += [f"--with={requirement}" for requirement in repro.dependencies]
    more += [f"--env={name}={value}" for name, value in repro.header.env.items() if f"--env={name}" not in words]
    more = [word for word in more if word not in words]
    return shlex.join([*words, *more, *(["--", *repro.header.args] if repro.header.args else [])])


def _hunted(header: Header, history: History) -> dict[str, object]:
    """A symptom has no option of its own, but a release that shows it says as much."""
    bad, good = ([cell.column.release for cell in history.releases if cell.bad == side] for side in (True, False))
    start = header.bad if header.bad in bad else next(iter(bad), None)
    symptom = header.stated_symptom
    if symptom and symptom.kind == "no error":
        return {"--expect-error": header.expect_error or True}
    if symptom and symptom.kind in ("output", "warning"):
        return {"--expect-output": symptom.expected} if symptom.expected else {"--good": next(iter(good), None)}
    return {"--expect": header.expect, "--bad": start if history.hunting else None}


def _row_flags(question: Question) -> list[str]:
    options = {
        "--device": None if question.device == "auto" else question.device,
        "--bad": question.bad,
        "--good": question.good,
        "--slower-than": question.slower_than and f"{question.slower_than:g}",
        "--larger-than": question.larger_than and f"{question.larger_than:g}",
        "--measure": question.measure,
        "--package": question.subject if question.varied else None,
        "--torch": question.varied.build.id if question.varied else None,
    }
    return [word for option, value in options.items() if value for word in (option, value)]


def _words(question: Question, name: str, target: str, *options: str) -> list[str]:
    expect = [f"--expect={question.expect}"] if question.expect else []
    return ["torch-bisect", name, target, *options, *expect, *question.flags]
