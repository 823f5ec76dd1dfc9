"""An exception, as the fields of `Raised`."""

import opcode
import os
from typing import Any, Dict, Tuple

MOST_FRAMES = 60
MOST_MESSAGE = 8000
OURS = os.path.dirname(__file__)


def describe(error: BaseException, hidden: Tuple[str, ...] = (), with_context: bool = True) -> Dict[str, Any]:
    """Without our own frames, and those in the `hidden` folders."""
    frames, deliberate = [], False
    entry = error.__traceback__
    while entry:
        code = entry.tb_frame.f_code
        if not code.co_filename.startswith((OURS, *hidden)):
            frames.append([code.co_filename, entry.tb_lineno or 0, code.co_name])
            deliberate = code.co_code[entry.tb_lasti] == opcode.opmap["RAISE_VARARGS"]
        entry = entry.tb_next
    if len(frames) > MOST_FRAMES:
        frames[MOST_FRAMES // 2 : -MOST_FRAMES // 2] = []
    try:
        message = str(error)
    except Exception:
        message = ""
    return {
        "types": [base.__name__ for base in type(error).__mro__[:-1]],
        "message": message[:MOST_MESSAGE].encode("utf-8", "replace").decode(),
        "frames": frames,
        "deliberate": deliberate,
        "during": describe(error.__context__, hidden, False) if with_context and error.__context__ else None,
    }
