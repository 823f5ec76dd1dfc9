"""Goes through a report in order, and notes what it shows and says, with how each thing is presented."""

import ast
import itertools
import re

from harness.repro import printed, quotations, statements, wording
from harness.repro.evidence import Evidence, Kind, Sentence, Shown, Source
from harness.repro.pasted import is_prose
from harness.repro.report import Report
from harness.repro.seen_on import SeenOn, is_only_a_release
from harness.repro.syntax import comment_of
from harness.repro.wording import LONGEST, Stance

_HEADING = re.compile(r"#{1,6} +(\S.*)|\*\*([^*]{1,40})\*\*:?$|((?i:expected|actual|current) (?i:behaviou?r)):?$")
_SET_UP = re.compile(r"(?i)\W*(versions?\W*$|environment|system info|collecting environment|pytorch version)")
_FENCE = re.compile(r"[> ]*(```|~~~)[\w+-]* *$|</?(details|summary|pre|code)>")
_PROMPT = re.compile(f">>> |{printed.IPYTHON_PROMPT}")
_ITEM_NUMBER = re.compile(r"^\d{1,2}\. +")
_LABELLED = re.compile(r"([\w .()*+-]{1,40}?)(?::|->|=>)\** +(?:`|\*\*)?(.*?)(?:`|\*\*)?$")
_OUTPUT_LABEL = re.compile(r"(?i)\b(out|outputs?|results?|prints?|returns?|gives)\b")
_REMARK = re.compile(  # after a pasted value
    r" #|(?: -{2,}>|(?<=[\]),]) +->| <-+| <==+)(?= *[a-zA-Z]+[,:]? [a-zA-Z]| *[a-zA-Z]+\W*$)"
    r"|(?<=[\])]) (?=(?:[a-z]+ )?should be )"
)
_CORRECTS_IT = re.compile(r"(?i)\b(should (be|have been)|expect(ed|ing)?:?) +`?([-\d(\[]|tensor|nan|inf|True|False)")
_WITH_A_VALUE = re.compile(r"(?i)(?:with|when|if) `?(\w+) ?= ?(\[[^\]]*\]|\([^)]*\)|-?\d[\d.]*|True|False|None)")


def gather(report: Report, tree: ast.Module, releases: SeenOn) -> Evidence:
    reader = _Reader(report, tree, releases)
    if report.title:
        reader.found.said.append(Sentence(report.title[:LONGEST], "neutral"))
    for index, line in enumerate(report.lines):
        reader.read(index, line[: 10 * LONGEST].rstrip())
    return reader.finish()


class _Reader:
    def __init__(self, report: Report, tree: ast.Module, releases: SeenOn) -> None:
        self.found = Evidence()
        self._report = report
        self._words = printed.words_of_strings(tree)
        self._labels = printed.labels_printed(tree)
        self._remarks = statements.lines_of_remarks(tree)
        self._assigned = statements.values_assigned(tree)
        self._varied: set[str] = set()  # the script's variables to which the prose has given other values
        self._releases = releases
        self._section: Stance = "neutral"
        self._stance: Stance = "neutral"
        self._in_set_up = False
        self._in_traceback = False
        self._quoted: list[str] = []  # the lines of code in the traceback
        self._cut_short: list[tuple[str, Stance]] = []  # the classes that tracebacks without a last line imply
        self._in_collect_env = False  # the traceback is that script's
        self._chained = False
        self._is_message_open = False  # the last line was an exception that ends in a colon
        self._after_aside = False
        self._owner: int | None = None
        self._is_direct = False
        self._run = 0
        self._block = 0
        self._marked: set[int] = set()  # the blocks in which TorchScript's marker has been met
        self._paragraph = ""

    def read(self, index: int, line: str) -> None:
        text, code = line.strip(), self._report.code[index].strip()
        is_verbatim = index in self._report.verbatim
        if not is_verbatim and text:
            self._block = index
        if index in self._report.edit:  # what it leads to is the script's own result, and no variation
            self._stance, self._after_aside = "neutral", False
            self.found.said.append(Sentence(text[:LONGEST], self._section, follows=len(self.found.shown)))
            self._break()
        elif not text:
            self._paragraph = ""
            self._is_message_open = False
        elif index in self._remarks:
            self._comment_line(text.strip("\"'").strip(), line.strip("\"'"))
        elif not is_verbatim and code[:1] in ("", "#") and self._is_heading(index, text):
            self._heading(text)
        elif code.startswith("#"):
            if (introduced := self._print_introduced_by(index)) is not None:
                self._owner, self._is_direct = introduced, True
            self._comment_line(code.lstrip("# "), line)
        elif index in self._report.in_prose:
            self._owner = index
            self._prose(text[:LONGEST])
        elif code or index in self._report.left_out or self._is_unused_entry(text):
            self._code(index, code)
        elif _FENCE.match(text):
            self._end_block()
        elif not self._failure(line, "pasted", is_verbatim) and not self._in_traceback:
            self._other(printed.without_prefix(text), is_verbatim)

    def finish(self) -> Evidence:
        """A traceback without its last line counts only where no error is spelled out."""
        self._end_block()
        if not any(each.kind == "exception" for each in self.found.shown):
            for error, stance in self._cut_short:
                self._note("exception", error, stance, "pasted")
        return self.found

    def _end_block(self) -> None:
        self._cut_traceback()
        self._break()
        self._is_message_open = False

    def _cut_traceback(self) -> None:
        if self._in_traceback and (error := printed.raised_by(self._quoted)):
            self._cut_short.append((error, self._stance))
        self._in_traceback = False

    def _is_heading(self, index: int, text: str) -> bool:
        among_code = any(each.strip() for each in self._report.code[index + 1 : index + 2])
        return bool(_HEADING.match(text)) and not (text.startswith("# ") and (among_code or self._is_direct))

    def _print_introduced_by(self, index: int) -> int | None:
        """For the first line of a comment that stands apart from what is above it, and right over a print."""
        code = self._report.code
        if index and code[index - 1].strip():
            return None
        below = (at for at in range(index, len(code)) if not code[at].lstrip().startswith("#"))
        return next((at for at in itertools.islice(below, 1) if code[at].lstrip().startswith("print(")), None)

    def _is_unused_entry(self, text: str) -> bool:
        rest = printed.without_prefix(text)
        return bool(_PROMPT.match(text)) and not (printed.is_value(rest, set()) or printed.is_exception(rest, False))

    def _break(self) -> None:
        self._is_direct = False
        self._run += 1
        self._paragraph = ""

    def _heading(self, text: str) -> None:
        self._break()
        self._in_traceback = self._after_aside = False
        self._in_set_up = bool(_SET_UP.match(text))
        is_expected = re.match(r"(?i)\W*((expected|desired)\b(?!.*\bactual)|expect(ations?)?\W*$)", text)
        self._section = "expected" if is_expected else "contrast" if wording.is_remedy(text) else "neutral"
        self._stance = self._stance_of(text) if len(text.split()) <= 4 else self._section
        self.found.said.append(Sentence(text[:LONGEST].strip("#* "), "neutral"))
        if error := quotations.error_in(printed.as_in_a_traceback(text[:LONGEST].lstrip("# "))):
            self._note("exception", error, self._section, "prose")

    def _code(self, index: int, code: str) -> None:
        self._break()
        self._owner, self._is_direct = index, True
        self._in_traceback = self._in_set_up = self._chained = False
        self._after_aside = index in self._report.asides or (not code and index not in self._report.left_out)
        if self._after_aside:
            self._stance = "expected" if "expected" in (self._section, self._stance) else "contrast"
        elif code or self._stance != "contrast":  # a fragment that is not run stays a part of its contrast
            self._stance = "neutral"
            if comment := comment_of(code):
                self._comment(comment)

    def _comment_line(self, comment: str, line: str) -> None:
        if self._after_aside or not comment:
            return
        indented = re.sub(r"^\s*# ?", "", line)
        if self._failure(indented, "comment", False) or self._in_traceback:
            return
        if printed.is_value(value := self._without_label(comment), set()):
            self._note("value", value, self._stance, "comment")
        else:
            self._comment(comment)
            is_label = len(comment.split()) <= 3 and not any(printed.values_in(comment))
            self._stance = self._stance_of(comment) if is_label else "neutral"

    def _without_label(self, comment: str) -> str:
        """The script's own word, such as "Correct:", is output and no judgement."""
        comment = printed.without_prefix(comment)
        label, colon, rest = comment.partition(":")
        return rest.strip() if label + colon in self._labels else comment

    def _comment(self, comment: str) -> None:
        comment = self._without_label(comment[:LONGEST])
        first, *others = (part.strip() for part in comment.split("#"))
        if others and all(printed.is_value(each, set()) for each in (first, *others)):
            comment = first  # the rest are what lines that are commented out would give
        self.found.said.append(Sentence(comment, "neutral", self._owner, is_comment=True))
        self._quotations(comment, "comment", "neutral")

    def _failure(self, line: str, source: Source, is_verbatim: bool) -> bool:
        """Notes the line if it belongs to a traceback, a warning or a crash."""
        text = printed.as_in_a_traceback(printed.without_prefix(line)[:LONGEST])
        at_margin = not re.sub(r"^\[rank\d+\]: ?", "", line).startswith(" ")
        last = self.found.shown[-1] if self.found.shown else None
        goes_on, self._is_message_open = self._is_message_open, False
        if printed.CHAINED.match(text):
            self._chained = True
        elif printed.TRACEBACK.search(text):
            if not self._in_traceback:
                self._in_traceback, self._in_collect_env, self._quoted = True, False, []
            self._in_collect_env |= "collect_env.py" in text
            self.found.with_traceback.add(self._block)
            self._quoted += printed.raise_in_heading(text)
        elif printed.is_exception(text, self._in_traceback and at_margin):
            if (self._chained or goes_on) and last and last.kind == "exception":  # the first only wraps this one
                last.text = text
            elif not (self._in_traceback and self._in_collect_env):
                self._note("exception", text, self._stance, source)
            is_a_paste = is_verbatim or self._in_traceback or line.startswith(">")
            self._is_message_open = text.endswith(":") and (is_a_paste or (source == "pasted" and " " not in text))
            self._in_traceback = self._chained = False
        elif warning := printed.warning_in(text):
            self._note("warning", warning, self._stance, source)
        elif source == "pasted" and printed.is_crash(text) and (is_verbatim or printed.is_no_sentence(text)):
            self._note("crash", text, self._stance, source)
        elif goes_on and last and last.run == self._run and " " not in last.text:
            last.text += f" {text}"
        else:
            if at_margin and not is_verbatim:
                self._cut_traceback()
            if self._in_traceback and text.strip("^~ "):
                self._quoted.append(text)
            return False
        return True

    def _other(self, text: str, is_verbatim: bool) -> None:
        self._in_set_up = self._in_set_up or bool(_SET_UP.match(text) and not self._is_own(text))
        value, *remarks = _REMARK.split(text.removesuffix("`.").strip("`"))
        remark = remarks[0] if remarks else ""
        if not is_verbatim and re.fullmatch(r"\(\d\)", text):  # the number of the block below
            self._break()
        elif not is_verbatim and text.startswith("|"):  # a row of the reporter's own table
            self._prose(text[:LONGEST])
        elif printed.is_value(value.strip(), self._words):
            stance = "actual" if _CORRECTS_IT.search(remark) else self._stance_of(remark.partition(", ")[0])
            self._note("value", value.strip(), self._stance if stance == "neutral" else stance, "pasted")
        elif is_verbatim and printed.SCRIPT_MARKER in text:
            self._script_error()
        elif (is_verbatim and self._is_own(text)) or (text in self._labels and self._is_among_values()):
            return
        elif (labelled := _LABELLED.match(text)) and self._is_labelled_value(labelled[1], labelled[2]):
            self._run += 1
            stance = self._stance_of(labelled[1])
            self._note("value", labelled[2], self._section if stance == "neutral" else stance, "pasted")
        elif not is_verbatim or _is_a_label(text) or (labelled and self._is_labelled_error(labelled[1], labelled[2])):
            self._prose(text[:LONGEST])
        elif is_prose(text[:LONGEST]):
            self._note("words", text[:LONGEST], self._stance, "pasted")
        else:
            self.found.unread[self._run] += 1

    def _script_error(self) -> None:
        """TorchScript's message comes before the source that it marks, and is often pasted without its class."""
        if self._block in self._marked:
            return
        self._marked.add(self._block)
        pasted = list(itertools.takewhile(lambda each: each.block == self._block, reversed(self.found.shown)))
        if pasted and pasted[-1].kind == "words" and all(each.kind != "exception" for each in pasted):
            pasted[-1].kind = "exception"

    def _is_own(self, text: str) -> bool:
        """Whether the line is only a label, a rule or a bracket that the script or torch could have printed."""
        if text == "Parameter containing:":
            return True
        label = text.partition(":")[0] if text.endswith(":") else text
        is_plain = text.endswith(":") or not re.search(r"\d", text)
        return is_plain and self._has_only_own_words(label)

    def _has_only_own_words(self, label: str) -> bool:
        return self._words.issuperset(re.findall(r"[^\W\d]+", label))

    def _is_among_values(self) -> bool:
        return any(each.kind == "value" and each.run == self._run for each in self.found.shown[-1:])

    def _is_labelled_value(self, label: str, rest: str) -> bool:
        says_which = self._stance_of(label) != "neutral" or _OUTPUT_LABEL.search(label)
        return bool(says_which) and "version" not in label.lower() and printed.is_value(rest, self._words)

    def _is_labelled_error(self, label: str, rest: str) -> bool:
        """The reporter's own label, in a block. One that the script prints is part of its output."""
        return printed.is_exception(rest, False) and not self._has_only_own_words(label)

    def _prose(self, text: str) -> None:
        wrapped = self._paragraph
        if wording.approves_what_came_before(text):
            self._set_last_paste_aside()
        self._break()
        for sentence in wording.sentences(_ITEM_NUMBER.sub("", text)):
            whole = f"{wrapped} {sentence}".strip()[-LONGEST:]
            if wrapped:
                self.found.said.pop()
            wrapped = ""
            is_variation = bool(self.found.shown) and wording.varies_the_script(whole)  # after the script's own result
            is_variation |= self._gives_another_value(whole)
            is_variation |= self._after_aside and re.fullmatch(r"`[^`]+`", whole) is not None  # what the aside gave
            stance = "contrast" if is_variation else self._stance_of(whole)
            section = "contrast" if is_variation else self._section
            only_links = self._after_aside and stance == "neutral" and len(whole.split()) <= 5
            self._after_aside = only_links
            if not only_links:
                self._stance = self._section if stance == "neutral" and not _turns(whole) else stance
            self.found.said.append(Sentence(whole, section, follows=len(self.found.shown)))
            self._quotations(sentence, "prose", self._stance if only_links else section)
            self._paragraph = whole if len(whole) < 200 and (whole[-1:].isalpha() or whole.endswith(",")) else ""
        self._run += 1

    def _set_last_paste_aside(self) -> None:
        """Unless other words have come since."""
        shown, said = self.found.shown, self.found.said
        if not shown or (said and said[-1].follows == len(shown)):
            return
        for each in itertools.takewhile(lambda each: each.block == shown[-1].block, reversed(shown)):
            if each.source == "pasted" and each.stance == "neutral":
                each.stance = "contrast"

    def _gives_another_value(self, sentence: str) -> bool:
        """As "With size = 4, it raises" does, where the script has `size = 3`, and then "when size is" too."""
        found = _WITH_A_VALUE.match(sentence)
        if found is None:
            return not self._varied.isdisjoint(re.findall(r"(?i)\b(?:when|if) (?:the )?`?(\w+)", sentence))
        is_other = found[1] in self._assigned and found[2].replace(" ", "") not in self._assigned[found[1]]
        if is_other:
            self._varied.add(found[1])
        return is_other

    def _quotations(self, phrase: str, source: Source, default: Stance) -> None:
        for kind, text, stance in quotations.quoted_in(phrase, self._releases, default):
            self._note(kind, text, stance, source)

    def _stance_of(self, words: str) -> Stance:
        return quotations.stance_of(words, self._releases)

    def _note(self, kind: Kind, text: str, stance: Stance, source: Source) -> None:
        self._paragraph = ""
        if not (self._in_set_up and kind in ("value", "words", "warning")):
            self.found.shown.append(
                Shown(kind, text, stance, source, self._owner, self._is_direct, self._run, self._block)
            )


def _turns(sentence: str) -> bool:
    return re.search(r"(?i)\b(but|however|yet)\b", sentence) is not None


def _is_a_label(text: str) -> bool:
    """A few words that introduce something, and not the head of a block in a graph or a listing."""
    introduces = len(text.split()) <= 6 and text.endswith(":") and not re.match(r"(def |class )?\w+\(.*\):$", text)
    return introduces or is_only_a_release(text)
