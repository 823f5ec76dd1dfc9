"""Made-up reports for the renderers. No result here was measured."""

import hashlib
from datetime import date, timedelta
from itertools import pairwise

from msgspec.structs import replace

from harness.values.builds import Build, Package
from harness.values.causes import Cause, Commit, Function, Operator, Proof
from harness.values.observation import EnvironmentInfo, Event, Outcome
from harness.values.repro import Header, Repro, UpstreamReport
from harness.values.results import BAD, DECIDED, Cell, Report, Row, Transition

RELEASES_PER_MINOR = {1: "21121212223122", 2: "23322212121121211"}
VERSIONS = [
    f"{major}.{minor}.{patch}"
    for major, counts in RELEASES_PER_MINOR.items()
    for minor, count in enumerate(counts)
    for patch in range(int(count))
]
VERDICTS = {"p": "pass", "F": "fail", "k": "flaky", "u": "unsupported", "i": "inconclusive", "e": "error"}
SCRIPT = '# Pool a wide tensor.\nimport torch\n\nx = torch.ones(20, 256, 32, 32)\nassert x.sum() > 0, "empty"\n'
SIGNATURE = "RuntimeError: pooling failed with error code 0"
TRACEBACK = f'Traceback (most recent call last):\n  File "repro.py", line 5, in <module>\n    pool(x)\n{SIGNATURE}\n'
REFUSED = Event(
    "finding",
    "launch",
    "launch refused: too much shared memory",
    "pool_forward<float>",
    "grid (20, 1, 1), block (32, 8, 4), 65,536 bytes of shared memory; the limit is 49,152",
)


def build(version, *, id=None, source="pypi", variant=None):
    id = id or version
    position = VERSIONS.index(version) if version in VERSIONS else len(VERSIONS)
    filename = f"torch-{version}-cp37-cp37m-manylinux1_x86_64.whl"
    digest = hashlib.sha256(id.encode()).hexdigest()
    package = Package(filename, "3.7", f"https://mirror.example/files/{filename}", digest)
    return Build(id, version, source, package, variant, date(2018, 12, 7) + timedelta(days=55 * position))


BUILDS = tuple(map(build, VERSIONS))


def cell(build, verdict, *, fidelity="real", name="pool", stdout="done\n"):
    failed = verdict in BAD
    cuda = ("9.0.176", "10.0", "10.2", "11.7", "12.1", "13.0")[
        sum(build.released.year > year for year in (2018, 2019, 2021, 2023, 2025))
    ]
    facts = {"git": hashlib.sha1(build.version.encode()).hexdigest(), "cuda": cuda}
    outcome = Outcome(code=int(failed), seconds=0.25, stdout=stdout, stderr=TRACEBACK if failed else "")
    return Cell(
        build,
        verdict,
        "cpu" if fidelity == "real" else "simulated",
        fidelity,
        signature=SIGNATURE if failed else None,
        reason=None if verdict in DECIDED else f"the reason for {verdict}",
        runs=10 if verdict == "flaky" else 1,
        failures=3 if verdict == "flaky" else int(failed),
        outcome=None if verdict == "error" else outcome,
        info=None if verdict == "error" else EnvironmentInfo("thin", "3.7.16", {"numpy": "1.18.1"}, facts),
        findings=(REFUSED,) if failed and fidelity == "launch" else (),
        command=f"torch-bisect run {name} --torch {build.id}",
    )


LIKELY = Cause(
    (Function("at::native::pool", "aten/Pool.cpp", 'It says "too wide".'),),
    operator=Operator("aten::pool", "Given equal inputs, its results differ.", script="import torch\n"),
)
PROVED = Cause(
    (Function("Adam.step", "torch/optim/adam.py", "With the old one it passes."),),
    Proof("1.8.0", "1.7.1", True, "@@ -1,2 +1,2 @@\n def step(self):\n-    old()\n+    new()", "# the stopgap\n"),
    commits=(Commit("ab" * 20, "Speed up Adam", 7, proved=True),),
)


def row(name, pattern, *, builds=BUILDS, fidelity="real", header=None, variant=None, cause=None, **fields):
    """`pattern` has a letter of VERDICTS for each build, or "." if it was not run. Its last letter repeats."""
    letters = zip(builds, pattern.ljust(len(builds), pattern[-1]), strict=True)
    cells = [cell(build, VERDICTS[letter], fidelity=fidelity, name=name) for build, letter in letters if letter != "."]
    decided = [cell for cell in cells if cell.verdict in DECIDED]
    transitions = []
    for before, after in pairwise(decided):
        if (before.verdict == "pass") != (after.verdict == "pass"):
            between = tuple(build.id for build in builds[builds.index(before.build) + 1 : builds.index(after.build)])
            kind = "fixed" if after.verdict == "pass" else "introduced"
            transitions.append(Transition(kind, before, after, between, cause=cause))
    if not decided:
        status = "undecided"
    elif decided[-1].verdict == "pass":
        status = "fixed" if transitions else "never"
    else:
        status = "regression" if transitions else "always"
    story = " and ".join(f"{edge.kind} in {edge.after.version}" for edge in transitions) or "the same throughout"
    fields.setdefault("answer", f"It was {story}{'' if fidelity == 'real' else ', on a simulated GPU'}.")
    return Row(
        Repro(name, SCRIPT, header or Header(), variant=variant),
        "cpu" if fidelity == "real" else "simulated",
        status,
        cells=tuple(cells),
        transitions=tuple(transitions),
        command=f"torch-bisect bisect {name}",
        **fields,
    )


def single():
    header = Header(
        title="Pooling fails on wide channels-last input",
        links=("https://github.com/pytorch/pytorch/issues/1",),
        note="A contiguous input avoids it.",
        reported=(
            UpstreamReport("fixed", "1.5.0", by="pull request 2", link="https://github.com/pytorch/pytorch/pull/2"),
        ),
    )
    fields = {"reported": ("Fixed in 1.5.0 by pull request 2.",), "collect_env": "PyTorch version: 1.4.0"}
    return Report(
        BUILDS, (row("pool", "p....pFp." + "." * 43 + "p", fidelity="launch", header=header, cause=LIKELY, **fields),)
    )


def varied():
    """Every verdict, fidelity and kind of row, on 53 releases and three extra builds."""
    builds = list(BUILDS)
    builds.insert(10, build("1.6.0", id="conda-forge/1.6.0", source="conda-forge", variant="cu102"))
    builds.insert(28, build("2.1.0", id="2.1.0+cu118", source="pytorch", variant="cu118"))
    builds = (*builds, build("2.17.0a0", id="local/2.17.0a0", source="local"))
    early = Header(
        reported=(UpstreamReport("introduced", after="0.2.0"), UpstreamReport("fixed", "0.3.0", by="pull request 3"))
    )
    rows = (
        row(
            "pool", "ppppppFppp.p", builds=builds, fidelity="launch", header=single().rows[0].repro.header, cause=LIKELY
        ),
        row("pool", "p", builds=builds, fidelity="launch", variant="contiguous"),
        row("sample", "iiFFFFFFFipi", builds=builds, fidelity="kernels"),
        row(
            "upsample",
            "p",
            builds=builds,
            fidelity="kernels",
            header=early,
            reported=("Fixed in 0.3.0 by pull request 3.",),
        ),
        row("optimizer_group_without_gradients", "uuupppppppppFFp", builds=builds, cause=PROVED),
        row("norm", "p" * 20 + "kk" + "e" + "p" * 20 + "F", builds=builds, disagreements=("It fails on 2.16.0.",)),
        row("sparse", "p" + "." * 30 + "p..F" + "." * 19 + "F.", builds=builds, notes=("Few releases were run.",)),
    )
    return Report(builds, rows)


HOSTILE = (
    "</script></pre></details><!-- <img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>\n"
    "````\n```\n# heading\n@someone #123 GH-45 a|b \\|c `tick` [link](javascript:alert(1)) ![x](//x.example/x) **b**\n"
    "\x1b[31mred\x1b[0m \x1b]0;title\x07 \x00 \x9b2J \u202eturned \udc80 {{ 7 * 7 }} $& &amp; 日本語"
)


def saying(text):
    """A report with the text in every field that a user, a script or an index can fill."""
    builds = (BUILDS[0], replace(BUILDS[1], id=text, variant=text, package=Package(text, text, "", text)))
    outcome = Outcome(code=1, stdout=text, stderr=text)
    setting = EnvironmentInfo("thin", text, {text: text}, {text: text, "git": text, "cuda": text}, text)
    findings = (Event("finding", text, text, text, text),)
    cells = tuple(
        Cell(build, verdict, "cpu", "real", text, text, 1, 1, outcome, setting, findings, text)
        for build, verdict in zip(builds, ("pass", "fail"), strict=True)
    )
    claims = (UpstreamReport("fixed", text, text, text, text), UpstreamReport("introduced", "1.0.0", by=text))
    header = Header(title=text, links=(text, "javascript:alert(1)"), note=text, reported=claims)
    repro = Repro(text, text, header, changes=(text,), target=text)
    proof, operator = Proof(text, text, True, text, text), Operator(text, text, False, text)
    commits = (Commit(text, text, 1, True, text), Commit(text, text))
    cause = Cause((Function(text, f"a/{text}", text),), proof, operator, text, commits, text, (text,))
    edge = Transition("introduced", *cells, (text,), text, text, cause)
    parent = Row(repro, "cpu", "regression", text, cells, (edge,), (text,), (text,), (text,), text, text)
    return Report(builds, (parent, replace(parent, repro=replace(repro, variant=text))))
