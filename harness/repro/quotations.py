"""The errors and values that a sentence or a comment spells out, and how it presents each."""

import re
from collections.abc import Iterator

from harness.knowledge.messages import ODD_ERROR_NAME
from harness.repro import printed, wording
from harness.repro.evidence import Kind
from harness.repro.seen_on import SeenOn, mentioned
from harness.repro.wording import Stance

_QUOTED_ERROR = re.compile(rf"\b(?:{printed.ERROR_NAME}|{ODD_ERROR_NAME}|torch\.(?:\w+\.)*exc\.[A-Z]\w+): [^`]+")
_CALLED_RIGHT = re.compile(  # after a value
    r"(?i)`?,? *\(?(((in|with|for|from) numpy|(which is )?(correct|ok|as expected))\b|[✅✔✓])"
)
_WHERE_IT_CAME = re.compile(r"^(\S+:(?: \S+){3,}?) (?:in|with|using|when \w+ing) torch\.[a-z].*")  # as a title goes on
_BOUND = re.compile(r"(?i)( [<>]=?|[≤≥]|\b(at least|at most|(more|less|greater|larger|smaller) than|above|below)) *`?$")
_GIVES = re.compile(rf"{wording.GIVES.pattern}|\bis\b")


def quoted_in(phrase: str, releases: SeenOn, default: Stance) -> Iterator[tuple[Kind, str, Stance]]:
    """Its error, or else each of its values. `default` is the stance where its words take none."""
    if error := _QUOTED_ERROR.search(phrase):
        stance = stance_of(phrase[: error.start()], releases)
        yield "exception", _up_to_its_quote(error), default if stance == "neutral" else stance
        return
    done = 0
    for start, end in printed.values_in(phrase):
        before, after = phrase[done:start], phrase[end:]
        stance = stance_of(before, releases)
        if re.match(r"(?i)`? *\(?(is |was )?(expected|desired)\W*$", after):
            stance = "expected"
        elif _CALLED_RIGHT.match(after):
            stance = "contrast"
        is_a_result = stance != "neutral" or not re.search(r"\w", before) or _GIVES.search(before[-24:])
        is_wanted = default == "expected" and phrase.startswith("tensor(", start)
        if (is_a_result or is_wanted) and not _BOUND.search(before[-24:]):
            yield "value", phrase[start:end], default if stance == "neutral" else stance
        done = end


def error_in(heading: str) -> str:
    error = _QUOTED_ERROR.search(heading)
    return _WHERE_IT_CAME.sub(r"\1", _up_to_its_quote(error)) if error else ""


def stance_of(words: str, releases: SeenOn) -> Stance:
    """As the words say, or else by the release that they name."""
    stance = wording.stance(words)
    named = mentioned(words) if re.search(r"\d\.\d", words) else []
    if not named or stance in ("expected", "contrast"):
        return stance
    if re.search(r"(?i)\d (or|and) (above|later|newer|higher|up)\b", words) and stance == "neutral":
        return "actual" if releases.good != named[-1] else "contrast"
    bad = releases.bad or ""
    is_past = re.search(r"\b(gave|was|returned|printed)\b", words)
    if named[-1] != releases.good and named[-1].split(".")[:2] == bad.split(".")[:2]:
        return stance if is_past else "actual"
    is_other = bad or named[-1] == releases.good or is_past
    return "contrast" if is_other and stance == "neutral" else stance


def _up_to_its_quote(error: re.Match[str]) -> str:
    """An error that a sentence puts in quotes ends at the first that has no partner in it."""
    if error.string[: error.start()].endswith('"') and (inner := re.match(r'(?:[^"]|(?<= )"[^"]*")*', error[0])):
        return inner[0].strip()
    return error[0].strip('" ').removesuffix("**")
