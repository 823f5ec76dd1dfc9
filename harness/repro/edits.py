"""A report may give code that works, and then the edit that breaks it: "but change `a` to `b`, and it crashes"."""

import re
from dataclasses import dataclass

_CODE = r"(?:```\w*\n *|`)([^`\n]{1,300}?)(?:\n```|`)"
_EDIT = re.compile(
    r"(?i)\b(?:chang|modif|replac|swap|switch)\w*(?: \w+){0,3}:?\s{1,4}"
    rf"{_CODE}\s{{1,4}}(?:to|into|with|by|for):?\s{{1,4}}{_CODE}"
)


@dataclass(frozen=True)
class Edit:
    old: str
    new: str
    lines: range  # the indices of the lines that tell of it

    def applied_to(self, code: list[str]) -> list[str] | None:
        """None unless there is one place for it."""
        start = r"(?<!\w)" if re.match(r"\w", self.old) else ""
        end = r"(?!\w)" if re.search(r"\w$", self.old) else ""
        edited, places = re.subn(f"{start}{re.escape(self.old)}{end}", lambda _: self.new, "\n".join(code))
        return edited.split("\n") if places == 1 else None


def first_edit(lines: list[str]) -> Edit | None:
    text = "\n".join(lines)
    found = _EDIT.search(text)
    if found is None:
        return None
    first, last = (text.count("\n", 0, place) for place in found.span())
    return Edit(found[1].strip(), found[2].strip(), range(first, last + 1))
