"""Reports whose words are about another device than their code uses."""

import ast
import re

from msgspec.structs import replace

from harness.repro import wording
from harness.repro.report import Report
from harness.repro.syntax import parse_any, rewritable, rewrite
from harness.repro.traits import traits_of
from harness.values.repro import Symptom

_GPU = r"(?:cuda|gpus?)"
_ACCELERATOR = re.compile(rf"(?i)(?<![\w.])(?:{_GPU}|mps|xpu|rocm)\b")
_ON_THE_CPU = re.compile(r"(?i)\b(on|for|in) (the )?cpu\b|\bcpu (version|kernel|implementation)|\[cpu\]")
_ON_BOTH = re.compile(rf"(?i)\b(on|for|in|with) (both )?(the )?(cpu and (on )?{_GPU}|{_GPU} and (on )?cpu)\b")
_SETS_APART = re.compile(r"(?i)\b(differ|inconsisten|mismatch|discrepan|between|vs|versus|compar|than|same|but|only)")
_COMPARES = re.compile(r"""(?i)close|equal|diff|\b(abs|dist|norm)\(|[=!]=|\.cpu\(\)|\bto\(['"]cpu""")
_DEVICE_PRINTED = re.compile(r",\s*device='cuda:\d+'")


def move_to_the_cpu(report: Report, symptom: Symptom | None, changes: list[str]) -> Symptom | None:
    """For wrong values that the words put on the CPU, since a simulated GPU seldom has any. Returns the symptom."""
    if (symptom and symptom.kind != "output") or not _blames_the_cpu(report):
        return symptom
    script = _without_gpu("\n".join(report.code))
    if script is None:
        return symptom
    report.code = script.split("\n")
    changes.append("Put the CPU in the GPU's place, since the report says that the bug is there.")
    report.caveats.append(
        "That is with the CPU in the GPU's place. The GPU's history may be another: --device cuda follows it."
    )
    return symptom and replace(symptom, text=_cpus_values(symptom.text), expected=_cpus_values(symptom.expected))


def note_an_unused_device(report: Report) -> None:
    """With no symptom, nothing else would show that the script runs where the bug is not."""
    named = _ACCELERATOR.search(_title(report))
    if named and not _blames_the_cpu(report) and not traits_of("\n".join(report.code)).mentions_cuda:
        report.caveats.append(
            f"The report's title names a device ({named[0]}) that was not run: this is the CPU's history alone."
        )


def _title(report: Report) -> str:
    return (report.title or next(filter(str.strip, report.prose), ""))[: wording.LONGEST]


def _blames_the_cpu(report: Report) -> bool:
    """The title says that the fault is on the CPU, or a sentence says that it is on both alike."""
    title = _title(report)
    if _ON_THE_CPU.search(title) and not _ACCELERATOR.search(title) and _tells_of_one_fault(title):
        return True
    lines = (line[: wording.LONGEST] for line in [report.title, *report.prose])
    sentences = (each for line in lines if _ON_BOTH.search(line) for each in wording.sentences(line))
    return any(_ON_BOTH.search(each) and _tells_of_one_fault(each) for each in sentences)


def _tells_of_one_fault(sentence: str) -> bool:
    return wording.stance(sentence) == "actual" and not _SETS_APART.search(sentence)


def _without_gpu(script: str) -> str | None:
    """None if it uses no GPU, can't do without one, or sets two results against each other."""
    traits, (tree, needs_stand_ins) = traits_of(script), parse_any(script)
    if not traits.mentions_cuda or needs_stand_ins or traits.checks or _COMPARES.search(ast.unparse(tree)):
        return None
    constants = (node for node in rewritable(tree) if isinstance(node, ast.Constant))
    devices = [node for node in constants if re.fullmatch(r"cuda(:\d+)?", str(node.value))]
    on_the_cpu = rewrite(script, devices, lambda *_: "'cpu'").replace(".cuda()", ".cpu()")
    return None if traits_of(on_the_cpu).mentions_cuda else on_the_cpu


def _cpus_values(pasted: str) -> str:
    """Those that were pasted from the CPU or, with none, the GPU's as the CPU would print them."""
    values: list[str] = []
    depth = 0
    for line in pasted.split("\n"):
        values.append(f"{values.pop()}\n{line}" if depth > 0 else line)
        depth += line.count("(") - line.count(")")
    own = [value for value in values if not _DEVICE_PRINTED.search(value)]
    return "\n".join(own) if any("tensor(" in value for value in own) else _DEVICE_PRINTED.sub("", pasted)
