"""The environment variables under which a report says that its script was run."""

import re

from harness.repro import wording
from harness.repro.report import Report

# Only those that change what torch computes, and only plain values: a stranger's text names no path or program here.
_NAME = r"(?:PYTORCH|TORCH(?:DYNAMO|INDUCTOR)?|OMP|MKL|MKLDNN|ONEDNN|DNNL|ATEN)_[A-Z0-9_]{1,60}"
_SETTING = re.compile(rf"""\b({_NAME})=["']?([\w-]{{1,40}}(?=["'`\s),]|[.:](?:\s|$)|$))?""")
_NOT_BEHAVIOUR = re.compile(r"LOG|VERBOSE|DEBUG|TRACE|REPRO|VERSION|_(DIR|PATH|FILE|HOME|BIN)|COMPILER")
_COMMAND = re.compile(r"[\s$>`#]*(export \w+=|(env )?(\w+=\S+ +)+(i?python[\d.]*|pytest|torchrun)\b)")
_CONDITION = re.compile(r"(?i)\b(with|under|when|if|as soon as)\b([^.,;]|\.\w){0,40}$")


def variables_in(report: Report) -> dict[str, str]:
    """One that is given two values, or is anywhere a remedy or a contrast, is left alone."""
    values: dict[str, set[str | None]] = {}
    lead_in = heading = ""
    for index, whole in enumerate([report.title, *report.lines], start=-1):
        line = whole[: wording.LONGEST].strip()
        if index >= 0 and report.code[index].strip():
            lead_in = ""
        elif _COMMAND.match(line):
            is_aside = wording.is_remedy(heading) or wording.sets_code_aside(lead_in) or wording.sets_code_aside(line)
            for found in _SETTING.finditer(line):
                values.setdefault(found[1], set()).add(None if is_aside else found[2])
        elif index not in report.verbatim and line and not line.startswith(("```", "~~~")):
            heading = line if line.startswith("#") else heading
            for lead_in in wording.sentences(line):
                for name, value in _in_sentence(lead_in):
                    values.setdefault(name, set()).add(None if wording.is_remedy(heading) else value)
    single = {name: given.pop() for name, given in values.items() if len(given) == 1}
    return {name: value for name, value in single.items() if value and not _NOT_BEHAVIOUR.search(name)}


def _in_sentence(sentence: str) -> list[tuple[str, str | None]]:
    """The value where the sentence makes it a condition of the bug, and None where it is that of something else."""
    stance = wording.stance(sentence)
    settings = list(_SETTING.finditer(sentence))
    if stance == "contrast" or re.search(r"(?i)\b(even|also|without|unless|whether|regardless)\b", sentence):
        return [(found[1], None) for found in settings]
    is_fault = stance == "actual" or wording.OTHER_TROUBLE.search(sentence) or wording.HANG.search(sentence)
    return [(found[1], found[2]) for found in settings if is_fault and _CONDITION.search(sentence[: found.start()])]
