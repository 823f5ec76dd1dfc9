"""The passages of a docstring that a report is about, and how two docstrings differ there."""

import difflib
import functools
import re

_LEAST_QUOTED = 6  # words or numbers in a row
_DESCRIPTION = 8  # tokens after a name that are taken to be about it
_NEAR = 2  # tokens from the end of a passage to a change, which may qualify it
_CONTEXT = 6  # tokens shown on each side of a change
_MOST_SHOWN = 60  # and of the change itself
_MARKUP = re.compile(r":\w+:(?=`)|[`~\\{}]|\*\*|>>>|\.\. \w+::|\b(?:Keyword [Aa]|A)rg(?:ument)?s:")
_TOKEN = re.compile(r"\w+|[<>=+*/^]|(?<![a-zA-Z])-")

Passages = frozenset[int]  # the indices of a docstring's tokens


@functools.lru_cache(maxsize=256)
def quoted(docstring: str, report: str) -> Passages:
    theirs = {words for words, _ in _runs(report)}
    return frozenset(index for words, span in _runs(docstring) if words in theirs for index in span)


def on_its_arguments(docstring: str, report: str) -> Passages:
    """The start of each entry, such as `dim (int): the`, for a name that the report sets in backticks."""
    tokens, named = _tokens(docstring), set(re.findall(r"`(\w+)`", report))
    entries = (
        at for at, token in enumerate(tokens) if token[0] in named and token.string.startswith(" (", token.end())
    )
    return frozenset(index for at in entries for index in range(at, at + _DESCRIPTION))


@functools.lru_cache(maxsize=256)
def first_change(before: str, after: str, passages: Passages) -> str:
    """Such as "from `a b` to `a c`", within those passages of `before`. Markup and punctuation don't count."""
    edits = difflib.SequenceMatcher(None, _keys(before), _keys(after), autojunk=False).get_opcodes() if passages else []
    inside = [edit for edit in edits if edit[0] != "equal" and not passages.isdisjoint(range(edit[1] - _NEAR, edit[2]))]
    if not inside:
        return ""
    first = inside[0]
    last = next((edit for edit in reversed(inside) if edit[2] <= first[1] + _MOST_SHOWN), first)
    return f"from {_excerpt(before, first[1], last[2])} to {_excerpt(after, first[3], last[4])}"


def _runs(text: str) -> list[tuple[tuple[str, ...], range]]:
    """Signs are skipped, since a page of the documentation shows a formula otherwise than its source."""
    words = [(index, key) for index, key in enumerate(_keys(text)) if re.match(r"\w", key)]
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
