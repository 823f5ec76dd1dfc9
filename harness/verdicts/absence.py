"""Tells "this release doesn't have that" from a failure of something that it has."""

import re

from harness.knowledge import messages
from harness.values.observation import SCRIPT, Raised
from harness.values.runs import Traits

# Frames that only pass a lookup on: an error from one of them belongs to its caller.
_RELAYS = ("__getattr__", "__getattribute__")
_ACCIDENTS = ("AttributeError", "KeyError", "NameError", "UnboundLocalError", "ZeroDivisionError")
_WRAPPERS = ("torch/nn/functional.py", "torch/nn/modules/", "torch/functional.py", "torch/_tensor.py")
OF_OPERATORS = ("RuntimeError", "ValueError", "IndexError")


def by_script(raised: Raised) -> bool:
    """Whether the script itself, or a module beside it, made the lookup or the call that failed.

    Frozen and generated code, such as a dataclass's methods, belongs to its caller.
    """
    written = (frame for frame in raised.frames if frame.file == SCRIPT or not frame.file.startswith("<"))
    frames = [frame for frame in written if frame.function not in _RELAYS]
    return not frames or not frames[-1].is_torchs


def own_raise(raised: Raised) -> bool:
    return raised.deliberate and bool(raised.frames) and raised.frames[-1].file == SCRIPT


def by_own_check(raised: Raised) -> bool:
    outside_torch = [frame for frame in raised.frames if not frame.file.startswith("torch/testing/")]
    from_torch = bool(outside_torch) and outside_torch[-1].is_torchs
    is_a_check = "AssertionError" in raised.types or "Failed" in raised.types  # the second is pytest's
    return own_raise(raised) or (is_a_check and not from_torch)


def by_a_comparison(raised: Raised) -> bool:
    """The script's own check, made with `torch.testing`. Its words are that release's, and say nothing of the bug."""
    return by_own_check(raised) and any(frame.file.startswith("torch/testing/") for frame in raised.frames[-1:])


def by_an_operator(raised: Raised) -> bool:
    """Compiled code raised it, called by the script or by one of torch's thin wrappers."""
    file = raised.frames[-1].file
    return file == SCRIPT or (file.startswith(_WRAPPERS) and raised.types[0] in OF_OPERATORS)


def by_torchscript(raised: Raised) -> bool:
    """Its compiler refused the code."""
    return raised.types[0] == "RuntimeError" and raised.frames[-1].file.startswith("torch/jit/")


def is_accident(raised: Raised) -> bool:
    """Python tripped inside torch's own code, as with a division by zero: nobody chose to raise this."""
    in_torch = bool(raised.frames) and raised.frames[-1].is_torchs
    return in_torch and not raised.deliberate and raised.types[0] in _ACCIDENTS


def lacks_name(raised: Raised) -> bool:
    """A module, function or attribute that the script names is not there."""
    if own_raise(raised) or not by_script(raised):
        return False
    if "ImportError" in raised.types:
        return True
    return "'NoneType'" not in raised.message and messages.MISSING_NAME.found_in(raised.message)


def is_undefined_name(raised: Raised) -> bool:
    return "NameError" in raised.types and by_script(raised)


def module_lacking(raised: Raised) -> str:
    """The top-level module that a missing name was looked for in, if the message says."""
    found = re.search(r"(?:module|module named|from) '(\w+)", raised.message)
    return found[1] if found else ""


def looks_removed(raised: Raised, traits: Traits) -> bool:
    """A name or a keyword that is not there, or a function that is there only to say that it was removed."""
    if lacks_name(raised):
        return True
    lacks_keyword = any(keyword in traits.keywords for keyword in _unknown_keywords(raised.message))
    return not own_raise(raised) and (messages.REMOVED.found_in(raised.message[:400]) or lacks_keyword)


def _unknown_keywords(message: str) -> list[str]:
    """Those that an error names as unknown, or that were given and are in none of the overloads that it lists."""
    given, _, overloads = message.partition(", but expected one of:")
    unlisted = [name for name in re.findall(r"(\w+)=", given) if overloads and not re.search(rf"\b{name}\b", overloads)]
    return re.findall(r"[Uu]nexpected keyword argument(?: '|s: )(\w+)", message)[:1] + unlisted


def looks_absent(raised: Raised, traits: Traits) -> bool:
    """A missing function, argument or dtype. Whether it is missing yet, or no longer there, is for the row to say."""
    if lacks_name(raised):
        return True
    if own_raise(raised):  # as in `except RuntimeError as error: assert "what I expect" in str(error)`
        return bool(raised.during and lacks_name(raised.during))
    if messages.INTERNAL_ASSERT.found_in(raised.message):
        return False
    if any(keyword in traits.keywords for keyword in _unknown_keywords(raised.message)):
        return True
    if "TypeError" in raised.types and messages.BAD_CALL.found_in(raised.message):
        named = re.findall(r"keyword argument '(\w+)'", raised.message)[:1]
        passed_on = any(keyword in traits.keywords for keyword in named)
        return passed_on or (by_script(raised) and "NoneType" not in raised.message)
    return "NotImplementedError" in raised.types or messages.MISSING_CASE.found_in(raised.message[:400])


def too_new_syntax(raised: Raised) -> bool:
    return "SyntaxError" in raised.types and not any(frame.is_torchs for frame in raised.frames)
