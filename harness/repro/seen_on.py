"""The release and the set-up that a report was made on, and a release that it says is free of the bug."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

from packaging.version import Version

from harness.knowledge.systems import OTHER_SYSTEM
from harness.repro.printed import ERROR_NAME
from harness.repro.report import Report
from harness.repro.wording import LONGEST, sentences, stance

RELEASE = (
    r"(?:(?<![\w.])|(?<=[Tt]orch))v?"
    r"(?P<release>(?a:[012]\.\d{1,2}(?:\.\d{1,2})?(?:(?:a|b|rc)\d+)?(?:\.dev\d+)?))(?!\d|\.[x*])"
)

_IS = r"[\s*`'\":=]{1,24}"
_EXAMPLE = r" \(e\.g\.[^)]{0,20}\)"  # the issue template's own
_IN_BRACKETS = re.compile(r"([Tt]orch )\((\d\.\d+\.\d)\)")
_FIELD = re.compile(
    rf"(?i)^\W{{0,8}}(?:py)?torch(?:_version|\W{{1,4}}version|\.__version__|(?=\W{{0,2}}:)){_IS}(?:stable )?" + RELEASE
)
_PACKAGE = re.compile(
    rf"(?i)(?:^\W{{0,4}}(?:(?:pip3?|conda)\] +)?|\binstall\b.{{0,80}}? ['\"]?)(?:py)?torch(?:={{1,2}}| +\(?){RELEASE}"
    r"(?!\S* +(?:works|worked|is|was)\b)"
)
_ALONE = re.compile(
    rf"(?i)\W{{0,8}}(?:Out\[\d+\]: \W?|(?:py)?torch\W{{0,3}}(?:version\W{{1,3}})?)?{RELEASE}\S*( \(.*\))?\s*$"
)
_LABEL = re.compile(rf"(?i)^\W{{0,8}}(?:(?:on|in|with) )?(?:(?:py)?torch ?|version ){RELEASE}\W{{0,3}}(?::|$)")
_VERSIONS_HEADING = re.compile(r"(?i)\W{0,8}(versions?|environment)\W*$")
_MENTION = re.compile(
    r"(?i)(?:(?P<named>\b(?:py)?torch[ =`-]{0,3}(?:version(?::| is)? [`'\"]{0,2}|release |nightly )?"
    r"|\b(?:in|on|with) (?:the )?(?:[a-z-]+ )?(?:version|release|stable) (?<!python version )(?<!numpy version )`?)"
    rf"|^\W{{0,4}}|\b(?:in|on|with|since|to|from|under|using|until|^not) `?){RELEASE}"
)
_CLAUSE_END = re.compile(r"(?i)[;,(] ?|\b(?:but|however|whereas|while|although|and (?![v\d])|(?=since|after))")
_WORKS = re.compile(
    r"(?i)\b(works?|worked|working|fine|ok|okay|passe[sd]|correct(ly)?|succeed(s|ed)|fixed"
    r"|(runs|ran) without (any )?(error|problem|issue)s?)\b"
)
_LEFT_BEHIND = re.compile(r"(?i)(upgrad|updat)\w* .{0,20}from (\w+ ){0,2}\W?$")
_BROKE_BETWEEN = re.compile(
    r"(?i)\b(?:broke|regress|dropped|introduced|lost|stopped|chang)\w* (?:\w+ ){0,3}between (?:(?:py)?torch )?v?"
    r"([12]\.\d{1,2}(?:\.\d)?) and (?:(?:py)?torch )?v?([12]\.\d{1,2}(?:\.\d)?)(?!\d)"
)
_ABOUT_A_BUG = re.compile(r"(?i)\b(regress|upgrad|updat|seen|happen|raise|throw|error|tested|bug|give|return)")
_SET_UP = {
    "python": r"(?i)(?:^\W{0,8}|\b(?:with|on|using|and) |, )python(?: version)?[\s*`:=]{1,6}([23]\.\d{1,2})\b",
    "numpy": r"(?i)^\W{0,4}(?:(?:pip3?|conda)\] +)?numpy(?: version)?[\s:=(]{1,40}([12]\.\d+(?:\.\d+)?)",
    "os": r"^\W{0,8}OS\**:\** *(\w.{0,80})",
    "gpu": r"^\W{0,8}(?:GPU models and configuration: *(?:GPU 0: *)?|GPU(?: 0)?: *)(\w.{0,80})",
}
_PYTHONS_FOLDER = re.compile(r"/python(3\.\d{1,2})/(?:site|dist)-packages/torch/")  # in a traceback
_TORCHS_FOLDER = re.compile(rf"/(?:py)?torch-(?=\d\.\d+\.\d){RELEASE}[^/\s]*/")  # of a source archive, or an egg
_A_BUILD = re.compile(rf"^#+ *{RELEASE}\+(?:cpu|cu\d+)\b")  # in a comment
_A_MAC = re.compile(r"(?i) on darwin$|@\S*(macbook|-mbp)")  # in Python's banner, or a shell's prompt
_ON_A_SYSTEM = re.compile(rf"(?:\b(?i:on|under) (?:an? |the )?|\[)({OTHER_SYSTEM})")
_ONLY_ON_A_SYSTEM = re.compile(rf"(?<!not )\b[Oo]nly (?:[\w.]+ ){{0,4}}(?:on|under) (?:an? |the )?({OTHER_SYSTEM})")
_BESIDE_THE_RELEASE = re.compile(rf"(?i)\W{{0,4}}(?:py)?torch\W{{1,4}}{RELEASE}[^.]{{0,60}}?(?P<system>{OTHER_SYSTEM})")
_A_PYTHON = re.compile(r"(?i)\bpython[ -]?(3\.\d{1,2})\b")
_NOT_GIVEN = re.compile(r"(?i)(no cuda|none|n/?a|no|could not collect)\b")


@dataclass(frozen=True)
class SeenOn:
    bad: str | None
    good: str | None
    set_up: dict[str, str]


def seen_on(report: Report) -> SeenOn:
    if report.is_bare:
        return SeenOn(None, None, {})
    lines = [_IN_BRACKETS.sub(r"\1\2", re.sub(_EXAMPLE, "", line[:LONGEST])).strip() for line in report.lines]
    prose = [
        line for index, line in enumerate(lines) if index not in report.verbatim and not report.code[index].strip()
    ]
    mentions = list(_mentions([report.title, *prose]))
    broken = [release for release, says in mentions if says == "fails"]
    working = [release for release, says in mentions if says == "works" and release not in broken]
    labels = _labels(lines, working)
    of_set_ups = [*_matches(_FIELD, lines), *_printed(lines)]
    # The set-up of an older label is only described for comparison.
    older = {Version(label).release[:2] for label in labels[:-1]} - {Version(each).release[:2] for each in labels[-1:]}
    stated = _labelling_an_error(lines) + [each for each in of_set_ups if Version(each).release[:2] not in older]
    stated += [*labels[-1:], *_matches(_PACKAGE, lines)]
    named = {release for release, says in mentions if says == "named" and release not in working}
    # Some reporters describe the set-up on which it works.
    candidates = [release for release in stated if release not in working or not broken] + broken
    candidates += named if len(named) == 1 else _matches(_TORCHS_FOLDER, lines) or _matches(_A_BUILD, lines)
    bad = next(iter(candidates), None)
    good = next((release for release in working if release != bad), None)
    return SeenOn(bad, good, _set_up(lines, title=report.title or next(filter(None, lines), "")))


def mentioned(words: str) -> list[str]:
    """The releases that a phrase is about."""
    mentions = _MENTION.finditer(words[-LONGEST:])
    return [_in_full(found["release"]) for found in mentions if _could_be_torch(found) and not _is_left_behind(found)]


def is_only_a_release(line: str) -> bool:
    """As the label over a result is: `# torch 2.9`."""
    return _LABEL.fullmatch(line) is not None


def _is_left_behind(found: re.Match[str]) -> bool:
    return _LEFT_BEHIND.search(found.string[: found.start("release")]) is not None


def _in_full(release: str) -> str:
    dotted = re.sub(r"^(\d)\.0(\d)$", r"\1.0.\2", release.lower())  # 1.01 has lost a dot
    return re.sub(r"^(\d+\.\d+)(?!\d|\.\d)", r"\1.0", dotted)


def _could_be_torch(found: re.Match[str]) -> bool:
    major, minor = map(int, re.findall(r"\d+", found["release"])[:2])
    if major == 0:
        return 0 < minor <= 4 and (bool(found["named"]) or found["release"].count(".") > 1)
    return minor <= 13 or major == 2


def _matches(pattern: re.Pattern[str], lines: list[str]) -> list[str]:
    return [_in_full(found["release"]) for found in map(pattern.search, lines) if found]


def _labelling_an_error(lines: list[str]) -> list[str]:
    """Where each release's result stands under its name, those under which an error does."""
    pairs = itertools.pairwise(filter(None, lines))
    labels = [line for line, below in pairs if line.endswith(":") and re.search(rf"\b{ERROR_NAME}: ", below)]
    return _matches(_PACKAGE, labels)


def _labels(lines: list[str], working: list[str]) -> list[str]:
    """The releases under which results are set side by side. The complaint is of the last: few report a fix."""
    labels = set(_matches(_LABEL, lines))
    return sorted(labels.difference(working), key=Version) if len(labels) > 1 else []


def _printed(lines: list[str]) -> Iterator[str]:
    """Releases that stand alone: under "Versions", or printed by `torch.__version__`."""
    asked = False
    previous = ""
    for line in lines:
        code, _, comment = line.partition("#")
        if "torch.__version__" in code and (found := _ALONE.match(comment.strip())):
            yield _in_full(found["release"])
        elif found := _ALONE.match(line):
            in_full = found["release"].count(".") > 1
            if _VERSIONS_HEADING.match(previous) or (asked and in_full):
                yield _in_full(found["release"])
        asked = asked or "torch.__version__" in code
        previous = line if line.strip("`") else previous


def _mentions(prose: list[str]) -> Iterator[tuple[str, str]]:
    """Each release in the prose, with what is said of it: "works", "fails" or only "named"."""
    for sentence in (each for line in prose if re.search(r"\d\.\d", line) for each in sentences(line)):
        said = ""
        if between := _BROKE_BETWEEN.search(sentence):
            yield from zip(map(_in_full, between.groups()), ("works", "fails"), strict=True)
        for clause in filter(str.strip, _CLAUSE_END.split(sentence)):
            said = _verdict(clause.strip(), said)
            found = [each for each in _MENTION.finditer(clause.strip()) if _could_be_torch(each)]
            if re.search(r"(?i)\b(before|prior to|(older|earlier|newer|later) than)\b|\buntil\b", clause):
                continue
            if len(found) == 2 and re.search(r"(?i)(upgrad|updat|switch|migrat)\w* .{0,20}from", clause):
                yield _in_full(found[1]["release"]), "fails"
                continue
            if len(found) == 1 and _is_left_behind(found[0]):
                yield _in_full(found[0]["release"]), "works"
                continue
            for each in found:
                is_plain = each["named"] or (each.start() > 0 and each["release"].count(".") > 1)
                if is_plain or (
                    said and not re.search(r"(?i)\b(to|from|with) `?$", clause[: each.start("release") + 1])
                ):
                    yield _in_full(each["release"]), said if said in ("works", "fails") else "named"


def _verdict(clause: str, before: str) -> str:
    if re.match(r"(?i)not ((in|on|with)\b|v?\d\.\d)", clause):
        return {"works": "fails", "fails": "works", "bug": "works"}.get(before, "")
    how = stance(clause)
    if how == "actual" or re.search(r"(?i)\b(regress|stopped|broke)", clause):
        return "fails"
    if how == "contrast" and re.search(r"(?i)(not|n't) (happen|occur|crash|fail)|no (problem|issue)", clause):
        return "works"
    if _WORKS.search(clause) and not re.search(r"(?i)\b(not|never|should|if|cpu|cuda|gpu|around)\b|n't", clause):
        return "works"
    return "bug" if _ABOUT_A_BUG.search(clause) else ""


def _set_up(lines: list[str], *, title: str) -> dict[str, str]:
    found = {}
    for key, pattern in _SET_UP.items():
        given = [each for each in map(re.compile(pattern).search, lines) if each and not _NOT_GIVEN.match(each[1])]
        if given:
            field_first = min(given, key=lambda each: "version" not in each[0].lower())
            found[key] = field_first[1].strip()
    confining = (line for line in lines if "nly " in line and stance(line) != "contrast")
    of_the_bug = (clause for clause in _CLAUSE_END.split(title) if stance(clause) != "contrast")
    named_systems = itertools.chain(map(_ON_A_SYSTEM.search, of_the_bug), map(_ONLY_ON_A_SYSTEM.search, confining))
    system = next(filter(None, named_systems), None)
    if system and not re.search(OTHER_SYSTEM, found.get("os", "")):
        found["os"] = system[1]  # a line on the OS may leave out the processor, or be of where it works
    if "os" not in found and (beside := next(filter(None, map(_BESIDE_THE_RELEASE.match, lines)), None)):
        found["os"] = beside["system"]
    if "os" not in found and any(map(_A_MAC.search, lines)):
        found["os"] = "macOS"
    if "os" not in found and any("site-packages\\torch\\" in line for line in lines):
        found["os"] = "Windows"
    if "python" not in found and (folder := next(filter(None, map(_PYTHONS_FOLDER.search, lines)), None)):
        found["python"] = folder[1]
    named = {python for line in lines for python in _A_PYTHON.findall(line)}
    if "python" not in found and len(named) == 1:
        found["python"] = named.pop()
    return found
