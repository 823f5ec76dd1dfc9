"""The passages of a docstring that a report quotes, and how two docstrings differ there."""

import difflib
import functools
import re

_LEAST_QUOTED = 6  # words or numbers in a row
_NEAR = 2  # tokens from the end of a quoted passage to a change
_CONTEXT = 6  # tokens on each side of a change
_MOST_SHOWN = 60  # tokens of it
_MARKUP = re.compile(r":\w+:(?=`)|[`~\\{}]|\*\*|>>>|\.\. \w+::")
_TOKEN = re.compile(r"[^\W_]+|[<>=+*/^]|(?<![a-zA-Z])-")


def is_quoted(docstring: str, report: str) -> bool:
    return bool(_quoted(docstring, report))


@functools.lru_cache(maxsize=256)
def change_where_quoted(before: str, after: str, report: str) -> str:
    """Such as "from `a b` to `a c`", or nothing. Markup, punctuation and the breaks of lines are no change."""
    quoted = _quoted(before, report)
    edits = difflib.SequenceMatcher(None, _keys(before), _keys(after), autojunk=False).get_opcodes() if quoted else []
    inside = [edit for edit in edits if edit[0] != "equal" and _is_near(edit[1], edit[2], quoted)]
    if not inside:
        return ""
    inside = [edit for edit in inside if edit[2] <= inside[0][1] + _MOST_SHOWN] or inside[:1]
    first, last = inside[0], inside[-1]
    return f"from {_excerpt(before, first[1], last[2])} to {_excerpt(after, first[3], last[4])}"


def same_words(one: str, other: str) -> bool:
    return _keys(one) == _keys(other)


def _is_near(start: int, end: int, quoted: frozenset[int]) -> bool:
    """Words that are added right after a quoted passage may qualify it."""
    return not quoted.isdisjoint(range(start - _NEAR, end))


@functools.lru_cache(maxsize=256)
def _quoted(docstring: str, report: str) -> frozenset[int]:
    """The indices of its tokens that lie in a run of words which the report has too."""
    theirs = {words for words, _ in _runs(report)}
    return frozenset(index for words, span in _runs(docstring) if words in theirs for index in span)


def _runs(text: str) -> list[tuple[tuple[str, ...], range]]:
    """Signs are skipped, since a page of the documentation shows a formula otherwise than its source."""
    words = [(index, key) for index, key in enumerate(_keys(text)) if key.isalnum()]
    runs = (words[start : start + _LEAST_QUOTED] for start in range(len(words) - _LEAST_QUOTED + 1))
    return [(tuple(key for _, key in run), range(run[0][0], run[-1][0] + 1)) for run in runs]


def _keys(text: str) -> list[str]:
    return [token[0].lower() for token in _tokens(text)]


@functools.lru_cache(maxsize=256)
def _tokens(text: str) -> tuple[re.Match[str], ...]:
    return tuple(_TOKEN.finditer(_MARKUP.sub("", text)))


def _excerpt(text: str, start: int, end: int) -> str:
    """Those tokens and their context, from one space to another."""
    tokens = _tokens(text)[max(start - _CONTEXT, 0) : min(end, start + _MOST_SHOWN) + _CONTEXT]
    if not tokens:
        return "nothing"
    words = re.finditer(r"\S+", tokens[0].string)
    shown = (word[0] for word in words if word.end() > tokens[0].start() and word.start() < tokens[-1].end())
    return f"`{' '.join(shown)}`"
