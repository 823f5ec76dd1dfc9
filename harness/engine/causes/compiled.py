"""Ranks the compiled functions that may be the cause."""

import platform
import re
import signal
from pathlib import Path

from harness import paths, toolchain
from harness.cause import launches, probes, ranking
from harness.cause.coverage import Coverage
from harness.cause.machine_code import Library
from harness.engine.causes.lab import Lab, Side
from harness.engine.causes.operator import Isolated, workload_of
from harness.environments import elf
from harness.errors import SetupError
from harness.values.causes import Cause, Function

_TORCHS = re.compile(r"lib(torch|torch_cpu|torch_python|c10|caffe2)\.so[.\d]*")
_TORCHS_FOR_GPUS = re.compile(r"lib(torch_cuda(_cu|_cpp)?|c10_cuda|caffe2_gpu)\.so")


def kernel(lab: Lab) -> Function | None:
    """That of a finding which only one side has."""
    for side, other in (lab.bad, lab.good), (lab.good, lab.bad):
        for finding in side.cell.findings[:1]:
            if finding.kernel and side.cell.device == "simulated":
                mine, theirs = ((one.label, one.run(probes.launches()).outcome) for one in (side, other))
                return launches.kernel_of(finding, mine, theirs)
    return None


def rank(lab: Lab, isolated: Isolated | None, hint: str = "") -> Cause:
    """Raises SetupError where that can't be done."""
    if not all(_libraries(lab, side) for side in lab.sides):
        return Cause()
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SetupError("that takes Linux on x86-64")
    before, after = (_coverage(lab, side, isolated) for side in lab.sides)
    lab.step("comparing compiled code")
    script = re.sub(r"#.*", "", lab.workload.script)
    words = " ".join([hint, isolated.operator.name if isolated else script])
    raised = [side.outcome.raised.message for side in lab.sides if side.outcome.raised]
    caught = [text for side in lab.sides for text in side.trace.exceptions]
    what = isolated.difference.what if isolated and isolated.call else None
    hints = ranking.Hints(lab.labels, words, "\n".join([*raised, *caught]), bool(what), what in ("values", "shape"))
    return ranking.rank(before, after, hints)


def _libraries(lab: Lab, side: Side) -> list[Path]:
    if lab.subject != "torch":
        found = (path for top, site in side.packages.items() for path in (site / top).rglob("*.so"))
        return sorted(path for path in found if path.name in side.trace.libraries)
    wanted = [_TORCHS] if side.cell.device == "cpu" else [_TORCHS, _TORCHS_FOR_GPUS]
    names = (name for name in side.trace.libraries if any(pattern.fullmatch(name) for pattern in wanted))
    return [path for name in sorted(names) if (path := side.environment.site / "torch" / "lib" / name).exists()]


def _coverage(lab: Lab, side: Side, isolated: Isolated | None) -> Coverage:
    libraries = {}
    for path in _libraries(lab, side):
        symbols = lab.environments.symbols(side.environment, path, lab.budget.cancel)
        libraries[path.name] = Library(lab.held.enter_context(elf.opened(path)), symbols)
    lab.step(f"finding what {side.label} runs")
    files = {"cover.c": probes.source("cover.c").encode()}
    helper = toolchain.shared_library("cover.so", files, paths.cache_dir(), lab.progress, flags=["-O1"])
    call = isolated.call if isolated else None
    entries = {name: library.symbols.addresses for name, library in libraries.items()}
    imports = [module for module in side.trace.imported if module in side.packages]
    probe = probes.cover(helper.read_bytes(), entries, imports, marked=call is not None)
    outcome = side.run(probe, workload=workload_of(lab, call, marked=True) if call else None).outcome
    if "bases" not in outcome.probed or outcome.code == -signal.SIGTRAP:
        raise SetupError(f"breakpoints don't work in {side.label} here")
    return Coverage(libraries, outcome)
