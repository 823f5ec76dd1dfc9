"""Whether a run said what a report says, allowing for rewording and rounding."""

import difflib
import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence

from harness.knowledge import messages
from harness.values.observation import Raised
from harness.verdicts.failures import without_incidentals, without_script_trace
from harness.verdicts.printing import NUMBER, RELATIVE_TOLERANCE, Line, is_decimal, leeway, lines_of, rounding

ALIKE = 0.6  # the share of its words that a message has in common with the same message, pasted
RELATED = 0.3  # and with a rewording of it from the same line of the script
_TELLING_WORDS = 3  # with fewer, two messages may be alike by chance
_MOST_LINES = 40
_MOST_ALIGNED = 300  # lines of two outputs
_LONGEST_PASTED = 240  # characters that are compared. What follows is mostly advice
_LONGEST_LINE = 1000  # and in which they are looked for, since a reporter may quote only the end of a message
_SMALL_WORDS = {
    *("a", "an", "and", "at", "be", "but", "does", "for", "got", "has"),
    *("have", "in", "is", "it", "not", "of", "on", "the", "to"),
}
_CIRCUMSTANCES = ("when ", "while ", "after ")  # with which a title goes on from the message that it quotes
_TYPE = re.compile(
    r"\s*(?:[\w.]+\.)?"
    rf"(_?[A-Z]\w*(?:Error|Exception|Warning|Interrupt|Iteration|Unsupported)\w*|{messages.ODD_ERROR_NAME}|\w+(?=: )"
    r"|(?:[A-Z][a-z]+){2,}$)(?::|$)"
)
_ONLY_A_CLASS = re.compile(r"\w*(?:Error|Exception):?")
_MISSING = re.compile(r"(?:No module named|has no attribute|cannot import name|keyword argument) '(?:\w+\.)*(\w+)'")
_NAME_WITH_DIMENSIONS = re.compile(r"\b[a-zA-Z_]{3,}[123]d\b")  # its digit is all that tells conv1d from conv2d
_OVERHEAD = 0.001  # of a size
_NOT_FINITE = ("nan", "inf")

Same = Callable[[str, str], bool]


def split_type(pasted: str) -> tuple[str, str]:
    """The class that a pasted exception or warning names, if any, and its message."""
    found = _TYPE.match(pasted)
    if found is None or not found[1].lstrip("_")[:1].isupper():
        return "", pasted.strip()
    return found[1], pasted[found.end() :].strip()


def likeness(message: str, text: str) -> float:
    """From 0 to 1, for the line of `text` that is most like the message. A longer or shorter wording is no less so."""
    wanted = _in_order(message)
    if not wanted:
        return 0.0
    lines = text.splitlines()
    candidates = lines[:_MOST_LINES] + lines[_MOST_LINES:][-_MOST_LINES:]
    return max((_share(wanted, _in_order(line, _LONGEST_LINE)) for line in candidates), default=0.0)


def _share(wanted: list[str], said: list[str]) -> float:
    """A long message holds the words of many a short one by chance, though no two of them side by side."""
    ours, theirs = set(wanted), set(said)
    is_by_chance = 2 * len(theirs) < len(ours) and set(itertools.pairwise(wanted)).isdisjoint(itertools.pairwise(said))
    return len(ours & theirs) / (len(ours) if is_by_chance else min(len(ours), max(_TELLING_WORDS, len(theirs))))


def _in_order(line: str, most: int = _LONGEST_PASTED) -> list[str]:
    words = re.findall(r"[a-z]{2,}", without_incidentals(line, most).lower())
    return [word for word in words if word not in _SMALL_WORDS]


def _words(line: str) -> set[str]:
    return set(_in_order(line))


def exception_likeness(pasted: str, raised: Raised) -> float:
    kind, message = split_type(pasted)
    right_type = kind in raised.types or f"{kind}: " in raised.message  # a worker's error is wrapped in another
    right_type |= messages.FORMER_ERROR_NAMES.get(kind) == raised.types[0]
    if not _words(message):
        return float(right_type)
    if right_type and raised.message.startswith(message):
        return 1.0  # it may have been cut short within its first words
    if lack_other_names(message, raised.message):
        return 0.0
    if kind and not right_type and _ONLY_A_CLASS.fullmatch(message):
        return 0.0  # many a wrapper holds some AssertionError
    return likeness(message, raised.message) * (1 if right_type or not kind else 0.8)


def says_the_same(pasted: str, message: str) -> bool:
    """Whether the message has each pasted word as often, or the start of the last, which may be cut short."""
    said = Counter(word for line in message.splitlines()[:_MOST_LINES] for word in _in_order(line))
    whole, _, last = split_type(pasted)[1].rpartition(" ")
    if whole.startswith(tuple(f"{message.strip()} {word}" for word in _CIRCUMSTANCES)):
        return True
    if len(whole) < _LONGEST_PASTED and not all(word in message.lower() for word in _words(last)):
        return False
    pasted_words = Counter(_in_order(whole))
    pasted_words.update(_words(last) & pasted_words.keys())  # a word that it has had before is not cut short
    return pasted_words <= said and all(name in message for name in _NAME_WITH_DIMENSIONS.findall(whole))


def refuse_alike(pasted: str, message: str) -> bool:
    """Both open on one operator's name, and say that it lacks the case or that it does not take those arguments."""
    both = split_type(pasted)[1], message
    names = [re.match(r'"([a-z\d]+)|(\w+)\(\)', each) for each in both]
    if not (names[0] and names[1]) or names[0].groups() != names[1].groups():
        return False
    return any(all(map(refusal.found_in, both)) for refusal in (messages.MISSING_CASE, messages.BAD_CALL))


def wrap_other_errors(one: Raised, other: Raised) -> bool:
    """Two errors that only say that a step failed are about their causes, however alike they are themselves."""
    if not (one.during and other.during):
        return False
    return bool(_words(one.during.message)) and likeness(one.during.message, other.during.message) < RELATED


def differ_in_script(one: Raised, other: Raised) -> bool:
    """Two errors of TorchScript's interpreter are about what they end in."""
    first, second = without_script_trace(one.message), without_script_trace(other.message)
    return first != one.message and second != other.message and likeness(first, second) < RELATED


def have_one_cause(one: Raised, other: Raised) -> bool:
    """One error, which either release may wrap in another of its own wording."""
    if one.during and other.during and not _words(one.during.message) | _words(other.during.message):
        return _origin(one.during) == _origin(other.during)  # as with a KeyError of a number
    first, second = _quoted_cause(one), _quoted_cause(other)
    return len(_words(first)) >= _TELLING_WORDS and likeness(first, second) >= ALIKE


def _origin(raised: Raised) -> tuple[str, ...]:
    return raised.types[0], *(frame.file for frame in raised.frames[-1:])


def _quoted_cause(raised: Raised) -> str:
    """An error that does not repeat the one that it handled is no wrapper, and may be the fix for it."""
    is_wrapper = raised.during and likeness(raised.during.message, raised.message) >= ALIKE
    return raised.during.message if raised.during and is_wrapper else raised.message


def lack_other_names(one: str, other: str) -> bool:
    """Two messages that each say that a name is missing are about the name, however alike their other words are."""
    first, second = _MISSING.search(one), _MISSING.search(other)
    return bool(first and second and first[1] != second[1])


def same_value(pasted: str, printed: str) -> bool:
    """As printed: a report may be about the last digits, or about the sign of a zero."""
    if pasted == printed:
        return True
    if not (is_decimal(pasted) and is_decimal(printed)) or pasted.startswith("-") != printed.startswith("-"):
        return False
    coarser = max(rounding(pasted), rounding(printed))
    in_full = coarser < 1e-5 * abs(float(pasted))
    return abs(float(pasted) - float(printed)) <= (coarser / 2 if in_full else leeway(pasted, printed))


def near_value(pasted: str, printed: str) -> bool:
    """As another processor might round it."""
    if same_value(pasted, printed):
        return True
    return (
        is_decimal(pasted)
        and is_decimal(printed)
        and float(pasted) != 0
        and math.isclose(float(pasted), float(printed), rel_tol=RELATIVE_TOLERANCE)
    )


def near_size(pasted: str, printed: str) -> bool:
    """A size in bytes has some overhead, which each Python and each format counts in its own way."""
    if pasted.isdecimal() and printed.isdecimal():
        return math.isclose(float(pasted), float(printed), rel_tol=_OVERHEAD)
    return same_value(pasted, printed)


def same_as_retyped(pasted: str, printed: str) -> bool:
    """`(2, 3)` for `torch.Size([2, 3])`, `1` for `1.`, and `0.5` for `0.5000`."""
    if NUMBER.fullmatch(pasted) and NUMBER.fullmatch(printed) and repr(float(pasted)) == repr(float(printed)):
        return is_decimal(printed) or pasted == printed
    return same_value(pasted, printed) or {pasted, printed} in ({"(", "["}, {")", "]"})


def or_as_bytes(same: Same) -> Same:
    """`1` for `True`, and `0` for `False`."""
    return lambda pasted, printed: same(pasted, printed) or (pasted, printed) in (("True", "1"), ("False", "0"))


def times_printed(wanted: Sequence[Line], output: str, same: Same = same_value) -> int:
    """How often the lines appear in order, wherever the output breaks its own."""
    readings = {output, with_booleans(output)}
    return max(_times(wanted, [t for line in lines_of(text) for t in line], same) for text in readings)


def with_booleans(output: str) -> str:
    """Before 1.2 a comparison gave a tensor of bytes."""
    return re.sub(messages.BYTE_MASK.pattern, _boolean_tensor, output)


def replacement(pasted: Sequence[Line], wrong: str, other: str) -> tuple[str, str] | None:
    """The first lines of `wrong` that hold a pasted one and that `other` does not have, and what it has there."""
    old, new = (text.splitlines()[:_MOST_ALIGNED] for text in (wrong, other))
    in_step = zip(old, new, strict=True) if len(old) == len(new) else ()
    if lost := next((pair for pair in in_step if _loses(pasted, *pair)), None):
        return lost
    for change, *ends in difflib.SequenceMatcher(None, old, new).get_opcodes():
        gone, came = "\n".join(old[ends[0] : ends[1]]), "\n".join(new[ends[2] : ends[3]])
        if change != "equal" and _loses(pasted, gone, came):
            return next((pair for pair in _line_by_line(gone, came) if _loses(pasted, *pair)), (gone, came))
    return None


def _line_by_line(gone: str, came: str) -> list[tuple[str, str]]:
    """Each line with the one in its place or, if their numbers differ, with one that is much like it."""
    old, new = gone.split("\n"), came.split("\n")
    if len(old) == len(new):
        return list(zip(old, new, strict=True))
    return [(line, like) for line in old[:_MOST_LINES] for like in difflib.get_close_matches(line, new, n=1)]


def _loses(pasted: Sequence[Line], before: str, after: str) -> bool:
    return any(times_printed([line], before) > times_printed([line], after) for line in pasted)


def _boolean_tensor(found: re.Match[str]) -> str:
    return f"tensor({found[1].replace('1', 'True').replace('0', 'False')})"


def _times(wanted: Sequence[Line], tokens: list[str], same: Same) -> int:
    count = start = 0
    while wanted:
        for line in wanted:
            starts = range(start, len(tokens) - len(line) + 1)
            found = next(
                (at for at in starts if all(same(token, tokens[at + n]) for n, token in enumerate(line))), None
            )
            if found is None:
                return count
            start = found + len(line)
        count += 1
    return count


def beyond_chance(pasted: Sequence[Line]) -> list[Line]:
    """What other random inputs would print too: that a value is not finite, and the answers to comparisons."""
    if special := [token for line in pasted for token in line if token in _NOT_FINITE]:
        return [(special[0],)]
    return findings_in(pasted)


def findings_in(pasted: Sequence[Line]) -> list[Line]:
    """The lines with the answer to a comparison, which `requires_grad=True` is not."""
    with_a_truth = (line for line in pasted if re.search(r"(?<!= )\b(True|False)\b", " ".join(line)))
    return [line for line in with_a_truth if not any(map(is_decimal, line))]
