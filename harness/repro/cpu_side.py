"""Wrong values that a report puts on the CPU, from a script that uses a GPU. A simulated one seldom has values."""

import ast
import re

from msgspec.structs import replace

from harness.repro import wording
from harness.repro.report import Report
from harness.repro.syntax import parse_any, rewritable, rewrite
from harness.repro.traits import traits_of
from harness.values.repro import Symptom

_GPU = r"(?:cuda|gpus?)"
_ON_THE_CPU = re.compile(r"(?i)\b(on|for|in) (the )?cpu\b|\bcpu (version|kernel|implementation)|\[cpu\]")
_ON_BOTH = re.compile(rf"(?i)\b(on|for|in|with) (both )?(the )?(cpu and (on )?{_GPU}|{_GPU} and (on )?cpu)\b")
_SETS_APART = re.compile(r"(?i)\b(differ|inconsisten|mismatch|discrepan|between|vs|versus|compar|than|same|but|only)")
_COMPARES = re.compile(r"(?i)close|equal|diff|\b(abs|dist|norm)\(|[=!]=|\.cpu\(\)|\bto\(['\"]cpu")
_DEVICE_PRINTED = re.compile(r",\s*device='cuda:\d+'")


def is_blamed(report: Report) -> bool:
    """The title says that the fault is on the CPU, or a sentence says that it is on both alike."""
    prose = [line[: wording.LONGEST] for index, line in enumerate(report.lines) if index not in report.verbatim]
    title = report.title or next(filter(str.strip, prose), "")
    if _ON_THE_CPU.search(title) and not re.search(rf"(?i)\b{_GPU}\b", title) and _tells_of_one_fault(title):
        return True
    sentences = (each for line in [report.title, *prose] if _ON_BOTH.search(line) for each in wording.sentences(line))
    return any(_ON_BOTH.search(each) and _tells_of_one_fault(each) for each in sentences)


def _tells_of_one_fault(sentence: str) -> bool:
    return wording.stance(sentence) == "actual" and not _SETS_APART.search(sentence)


def moved(script: str, symptom: Symptom | None) -> tuple[str, Symptom | None] | None:
    """The script and its symptom with no GPU in them. None if it sets two results against each other, or needs one."""
    if (symptom and symptom.kind != "output") or not traits_of(script).mentions_cuda:
        return None
    tree, needs_stand_ins = parse_any(script)
    if needs_stand_ins or traits_of(script).checks or _COMPARES.search(ast.unparse(tree)):
        return None
    constants = (node for node in rewritable(tree) if isinstance(node, ast.Constant))
    devices = [node for node in constants if re.fullmatch(r"cuda(:\d+)?", str(node.value))]
    on_the_cpu = rewrite(script, devices, lambda *_: "'cpu'").replace(".cuda()", ".cpu()")
    if traits_of(on_the_cpu).mentions_cuda:
        return None
    if symptom:
        symptom = replace(symptom, text=_cpus_values(symptom.text), expected=_cpus_values(symptom.expected))
    return on_the_cpu, symptom


def _cpus_values(pasted: str) -> str:
    """Those that were pasted from the CPU or, with none, the GPU's as the CPU would print them."""
    values: list[str] = []
    depth = 0
    for line in pasted.split("\n"):
        values.append(f"{values.pop()}\n{line}" if depth > 0 else line)
        depth += line.count("(") - line.count(")")
    own = [value for value in values if not _DEVICE_PRINTED.search(value)]
    return "\n".join(own) if any("tensor(" in value for value in own) else _DEVICE_PRINTED.sub("", pasted)
