"""What a report shows and says, with how each thing is presented."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from harness.repro.wording import Stance

Kind = Literal["value", "exception", "crash", "warning", "words"]
Source = Literal["pasted", "comment", "prose"]

_TEMPLATE = re.compile(r"(?i)\W*(describe the bug|steps to reproduce)")


@dataclass
class Shown:
    """Something that a run printed, or should have."""

    kind: Kind
    text: str
    stance: Stance
    source: Source
    owner: int | None  # the index of the last line of code before it, run or not
    is_direct: bool  # with nothing between that line and it
    run: int  # the same for lines that were pasted together
    block: int = 0  # and for all of one block, whatever labels are in it


@dataclass
class Sentence:
    text: str
    section: Stance
    owner: int | None = None  # for a comment, the line of code that it is about
    follows: int = 0  # for prose, how many things had been shown before it
    is_comment: bool = False


@dataclass
class Evidence:
    shown: list[Shown] = field(default_factory=list)
    said: list[Sentence] = field(default_factory=list)
    unread: Counter[int] = field(default_factory=Counter)  # for each run, its lines that are neither values nor words
    with_traceback: set[int] = field(default_factory=set)  # the blocks that have one, whole or cut short

    @property
    def opening(self) -> list[str]:
        """The title and the first sentence, as a rule, which say what the report is about."""
        return [each.text for each in self.said if len(each.text.split()) > 2 and not _TEMPLATE.match(each.text)][:2]
