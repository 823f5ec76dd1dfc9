"""What a run lacked that only the user can give it."""

import re

from msgspec import Struct

from harness.knowledge import messages
from harness.values.observation import SCRIPT, Outcome, Raised
from harness.values.runs import Traits
from harness.verdicts import absence

_USAGE = re.compile(r"(?im)^usage:")
_OFFLINE = {"URLError", "ConnectionError", "gaierror", "LocalEntryNotFoundError", "ConnectError"}
_ARGUMENTS = "It needs arguments: give them after `--`"
_VARIABLE = "It needs an environment variable: give it with --env NAME=VALUE"
_LAUNCHER = "It needs a launcher: give the number of processes with --ranks N"


class Lack(Struct, frozen=True):
    advice: str
    transient: bool = False  # it may be there next time, with the same inputs


def lack_in(outcome: Outcome, traits: Traits) -> Lack | None:
    raised = outcome.raised
    if raised is None:
        refused = outcome.code > 0 and _USAGE.search(f"{outcome.stdout}\n{outcome.stderr}")
        return Lack(_ARGUMENTS) if refused else None
    files = [frame.file for frame in raised.frames]
    causes = {*raised.types, *(raised.during.types if raised.during else ())}
    if causes & _OFFLINE and not any("multiprocessing/" in file for file in files):
        return Lack("It needs a server that does not answer: start that, or put the data beside the script", True)
    advice = _from_the_command(raised, traits) or _from_the_folder(raised)
    return Lack(advice) if advice else None


def _from_the_command(raised: Raised, traits: Traits) -> str | None:
    if messages.NEEDS_LAUNCHER.found_in(raised.message):
        return _LAUNCHER
    if "EOFError" in raised.types and "EOF when reading a line" in raised.message:
        return "It reads standard input, which is empty here: put the value in the script, or in an argument"
    # An error at such a line is about what was passed only if torch had no part in it.
    own = [
        frame
        for frame in raised.frames
        if not re.search(r"\b(os|posixpath|genericpath|pathlib(/\w+)?)(\.py|>)$", frame.file)
    ]
    line = own[-1].line if own and own[-1].file == SCRIPT else None
    if line in traits.variable_lines and ("KeyError" in raised.types or "NoneType" in raised.message):
        return _VARIABLE
    too_few = re.search(r"list index out of range|not enough values to unpack", raised.message)
    if (line in traits.argument_lines and (too_few or raised.deliberate)) or _USAGE.search(raised.message):
        return _ARGUMENTS
    return None


def _from_the_folder(raised: Raised) -> str | None:
    if absence.own_raise(raised):
        return None
    if "ModuleNotFoundError" in raised.types and absence.by_script(raised):
        return "It needs a package: name that with --with" if re.search(r"'\w+'$", raised.message) else None
    opened_for_script = absence.by_script(raised) or raised.frames[-1].file == "torch/serialization.py"
    if ("FileNotFoundError" in raised.types and opened_for_script) or messages.MISSING_FOLDER.found_in(raised.message):
        return "It needs a file or a folder: put that beside the script"
    return "It uses a name that it never defines" if absence.is_undefined_name(raised) else None
