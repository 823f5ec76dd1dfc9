"""C++ symbols as the names that their source gives them."""

import contextlib
import functools
import re

_NOISE = re.compile(
    r"\(anonymous namespace\)::|\[[^\[\]]*\]|\b(AVX\w*|DEFAULT|CPU_CAPABILITY)::|operator(\(\)|[<>=-]+)"
)
_BRACKET = re.compile(r"[<>(){}]")
_LAMBDA = re.compile(r"::\{lambda")
_NESTED = re.compile(r"_ZZ*N?K?")


@functools.lru_cache(maxsize=100_000)
def source_name(symbol: str) -> str:
    """Without template arguments, parameters, clone suffixes or the vector instruction set.

    A template that was made for a lambda gets the name of the function that holds the lambda: a kernel's inner loop is
    compiled into helpers such as `parallel_for`.
    """
    from cpp_demangle import demangle

    symbol = symbol.partition(".")[0]
    with contextlib.suppress(ValueError):
        text = _NOISE.sub("", demangle(symbol))
        if found := _LAMBDA.search(text):
            text = _enclosing(text[: found.start()])
        return _outside_brackets(text) or symbol
    return _leading_names(symbol)


def _enclosing(text: str) -> str:
    """From the start of the innermost argument that is still open at the end of the text."""
    starts = [0]
    for found in re.finditer(r"[<>(){},]", text):
        if found[0] in "<({":
            starts.append(found.end())
        elif found[0] == ",":
            starts[-1] = found.end()
        elif len(starts) > 1:
            starts.pop()
    return text[starts[-1] :]


def _outside_brackets(text: str) -> str:
    kept, depth, at = [], 0, 0
    for found in _BRACKET.finditer(text):
        if not depth:
            kept.append(text[at : found.start()])
        depth, at = max(0, depth + (1 if found[0] in "<({" else -1)), found.end()
    words = re.sub(r"\bconst\b|[&*]", "", "".join([*kept, text[at:]])).replace(" ::", "::").split()
    return re.sub(r"(::)+", "::", words[-1]).strip(":") if words else ""


def _leading_names(symbol: str) -> str:
    """For what the demangler refuses: the identifiers with which it begins."""
    found = _NESTED.match(symbol)
    names, at = [], found.end() if found else len(symbol)
    while length := re.match(r"L?(\d+)", symbol[at:]):
        at += length.end() + int(length[1])
        names.append(symbol[at - int(length[1]) : at])
    return _NOISE.sub("", "::".join(name for name in names if not name.startswith("_GLOBAL__N"))) or symbol
