"""The functions and classes whose documentation a report cites."""

import re

from harness.repro import statements
from harness.repro.report import Report
from harness.repro.syntax import parse
from harness.repro.topic import faults_docs
from harness.values.repro import CitedDocs

MOST_NAMES = 4
MOST_CHARACTERS = 20_000  # of the report, in which quotations are looked for

_PATH = r"(?:\.[A-Za-z_]\w{0,60}){1,6}"
_LINKED = re.compile(rf"(?:/generated/|\.html[^\s#]{{0,200}}#)(torch{_PATH})")
_SPELT_OUT = re.compile(rf"(?<![\w./])(?:torch|nn|F|Tensor|optim|linalg){_PATH}")
_HOMES = {"nn": "torch.nn", "F": "torch.nn.functional", "optim": "torch.optim", "linalg": "torch.linalg"}


def cited_docs(report: Report, script: str) -> CitedDocs:
    """Those that it links to, that its title spells out, or that its title mentions and its code calls."""
    text = "\n".join([report.title, *report.lines])[:MOST_CHARACTERS]
    words = set(re.findall(r"\w+", report.headline.lower()))
    called = [name for name in statements.calls(parse(script)) if name.rpartition(".")[2].lower() in words]
    named = [name.removesuffix(".html") for name in _LINKED.findall(text)] + _SPELT_OUT.findall(report.headline)
    names = [full for name in named + called for full in _full_names(name)]
    if not faults_docs(report):  # then an example that it took from there is only its repro
        text = "\n".join([report.title, *report.prose])[:MOST_CHARACTERS]
    return CitedDocs(tuple(dict.fromkeys(names))[:MOST_NAMES], re.sub(r"https?://\S+", "", text))


def _full_names(name: str) -> list[str]:
    """A method's docstring often only points to that of the function with its name."""
    first, _, rest = name.partition(".")
    last = name.rpartition(".")[2]
    if first in _HOMES:
        return [f"{_HOMES[first]}.{rest}"]
    if first == "torch" and not rest.startswith("Tensor."):
        return [name] if rest else []
    return [f"torch.nn.{last}"] if last[:1].isupper() else [f"torch.Tensor.{last}", f"torch.{last}"]
