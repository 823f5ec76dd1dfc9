"""The benchmarks. Each checks that both sides give the same answer."""

import itertools
import math
import os
import shutil
import statistics
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from uv import find_uv_bin

from harness import catalog
from harness import repro as repros
from harness.environments import Environments
from harness.network.settings import configured_index
from harness.progress import Progress
from tests.bench.measuring import compare, disk_use, measured, ours
from tests.bench.slow_link import SlowLink
from tests.support.world import ROOT, edges, verdicts

# The gradient at clamp's bound changed in 2.14.0 and has stayed so, which a plain binary search can find.
REGRESSION = """import torch
x = torch.tensor([0.0, 3.0], requires_grad=True)
x.clamp(0, 6).sum().backward()
assert x.grad.tolist() == [1, 1]
"""
# torch.load has refused arbitrary objects since 2.6.0.
OLDER_REGRESSION = """import fractions, io, torch
file = io.BytesIO()
torch.save(fractions.Fraction(1, 2), file)
torch.load(io.BytesIO(file.getvalue()))
"""
WARM_RELEASES = "1.8.1", "1.13.1", "2.3.1", "2.9.1", "2.16.0"


def _builds():
    return catalog.load(catalog.Selection(), Progress()).builds


def plain_loop(folder, versions, script):
    """Checks both ends, as a user must, and then halves. Returns the first bad release and the number of installs."""
    env = os.environ | {"UV_CACHE_DIR": str(folder / "uv"), "UV_DEFAULT_INDEX": configured_index()}
    tried = []

    def fails(version):
        tried.append(version)
        for command in (
            ("venv", "--clear", "--python", "3.11", "venv"),
            ("pip", "install", "-p", "venv", f"torch=={version}", "numpy"),
        ):
            subprocess.run([find_uv_bin(), "--quiet", *command], cwd=folder, env=env, check=True)
        return subprocess.run([folder / "venv/bin/python", script], capture_output=True).returncode != 0

    good, bad = 0, len(versions) - 1
    assert fails(versions[bad]) and not fails(versions[good])
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if fails(versions[middle]) else (middle, bad)
    return versions[bad], len(tried)


def _readme_line(folder, bits_a_second):
    """Returns its seconds, and those that its bytes alone would take."""
    with SlowLink(bits_a_second) as link, measured() as cost:
        [row, *_], memory = ours(folder, "bisect", "max_pool2d", variables=link.variables)
    assert edges(row) == [("introduced", "1.4.0"), ("fixed", "1.5.0")]
    assert link.received > 100e6, "the downloads did not go through the proxy"
    print(f"  {link.received / 1e6:.0f} MB received (target under 750), in {cost.seconds:.1f} s")
    print(f"  the harness's memory: {memory / 1e6:.0f} MB (target under 500)")
    return cost.seconds, link.received / link.rate


def readme(folder):
    """The README's line, cold, at the network's own speed"""
    _readme_line(folder, math.inf)


def home(folder):
    """The README's line, cold, through a proxy held to 100 Mbit/s"""
    seconds, least = _readme_line(folder, 100e6)
    print(f"  its bytes alone take {least:.1f} s: {seconds / least:.2f}x (target 1.25x or less)")


def cold(folder):
    """Cold bisections over 2.0 to 2.16, beside a loop of `uv pip install`"""
    # One in each half, because the number of releases that we run depends on where the failure began.
    ratios = []
    for text in REGRESSION, OLDER_REGRESSION:
        with tempfile.TemporaryDirectory(dir=folder) as empty:
            ratios.append(_cold(Path(empty), text))
    print(f"  time: {statistics.mean(ratios):.1f}x on average (target 5x), {min(ratios):.1f}x at worst (target 4x)")


def _cold(folder, text):
    script = folder / "regression.py"
    script.write_text(text)
    versions = [build.version for build in _builds()]
    versions = versions[versions.index("2.0.0") : versions.index("2.16.0") + 1]
    command = "bisect", script, "--from", versions[0], "--to", versions[-1]
    with measured() as our:
        [row], memory = ours(folder, *command)
    our_disk = disk_use(folder / "cache")
    with measured() as again:
        ours(folder, *command)
    shutil.rmtree(folder / "cache")
    (folder / "loop").mkdir()
    with measured() as theirs:
        first_bad, installs = plain_loop(folder / "loop", versions, script)
    assert edges(row) == [("introduced", first_bad)]
    print(f"  both say {first_bad}; the loop ran {installs} releases, and we ran {len(row['cells'])}")
    compare("time", theirs.seconds, our.seconds, "s", 4)
    compare("bytes", theirs.received, our.received, "MB", 10)
    compare("disk", disk_use(folder / "loop"), our_disk, "MB", 6)
    print(f"  the harness's memory: {memory / 1e6:.0f} MB (target under 500)")
    print(f"  asked again: {again.seconds:.2f} s in all, and {again.received} bytes (target under 1 s, and none)")
    return theirs.seconds / our.seconds


def _write_repros(folder, count):
    """The shipped CPU repros in turn, each copy distinct.

    A hang, ranks and the C++ compiler are left out: both sides would only wait for them.
    """
    library = [r for r in repros.library(ROOT) if r.header.device != "cuda" and r.header.timeout == 60]
    library = [repro for repro in library if not repro.header.ranks]
    (folder / "repros").mkdir(exist_ok=True)
    for number, repro in zip(range(count), itertools.cycle(library), strict=False):
        (folder / "repros" / f"r{number:03}.py").write_text(f"{repro.script}\n# copy {number}\n")
    return sorted((folder / "repros").iterdir())


def warm(folder):
    """A warm matrix of 60 repros on 5 releases, beside a process for each cell"""
    scripts = _write_repros(folder, 60)
    command = "matrix", "--versions", ",".join(WARM_RELEASES)
    ours(folder, *command, "--out", "warming")
    with measured() as our:
        rows, _ = ours(folder, *command)
    environments = Environments(folder / "cache", Progress())
    passed = {}
    with measured() as theirs, ThreadPoolExecutor(os.cpu_count()) as pool:
        for build in (build for build in _builds() if build.version in WARM_RELEASES):
            with environments.lease(build, "thin") as environment:
                runs = [
                    pool.submit(subprocess.run, [environment.python, s], env=environment.variables, capture_output=True)
                    for s in scripts
                ]
                passed[build.version] = [run.result().returncode == 0 for run in runs]
    assert passed == {version: [verdicts(row)[version] == "pass" for row in rows] for version in WARM_RELEASES}
    compare("time, both on every core", theirs.seconds, our.seconds, "s", 10)


def scale(folder):
    """Ten times the repros, warm, on 2 releases"""
    seconds = []
    for count in 1, 60, 600:
        _write_repros(folder, count)
        with measured() as cost:
            ours(folder, "matrix", "--versions", ",".join(WARM_RELEASES[:2]), "--out", f"out-{count}")
        seconds.append(cost.seconds)
    print(f"  60: {seconds[1]:.1f} s, 600: {seconds[2]:.1f} s: {seconds[2] / seconds[1]:.1f}x (target 10x or less)")


def disk(folder):
    """Every release cached for the CPU"""
    (folder / "regression.py").write_text(REGRESSION)
    with measured() as cost:
        [row], memory = ours(folder, "matrix", "regression.py")
    assert set(verdicts(row).values()) == {"pass", "fail"}
    print(f"  {len(row['cells'])} releases: {disk_use(folder / 'cache') / 1e9:.1f} GB (target under 30), ", end="")
    print(f"{cost.received / 1e9:.2f} GB received (target under 8), {cost.seconds:.0f} s")
    print(f"  the harness's memory: {memory / 1e6:.0f} MB (target under 500)")
