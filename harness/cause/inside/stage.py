"""Sets torch's own `CompilerBisector` to one backend, with one of its subsystems used only so many times.

With no backend, nothing is compiled.
"""

import importlib
import json
import os
from typing import Any

HERE = os.path.dirname(__file__)
with open(os.path.join(HERE, "settings.json")) as settings_file:
    SETTINGS = json.load(settings_file)


def note(*record: Any) -> None:
    with open(os.path.join(HERE, "out", "stage"), "a") as log:
        log.write(json.dumps(record) + "\n")


def before_script() -> None:
    if SETTINGS["backend"] is None:
        os.environ["TORCHDYNAMO_DISABLE"] = "1"
        return
    for name in "backend", "subsystem", "max":
        if SETTINGS[name] is not None:
            os.environ["TORCH_BISECT_" + name.upper()] = str(SETTINGS[name])
    module = importlib.import_module("torch._inductor.compiler_bisector")
    bisector = module.CompilerBisector
    bisector.bisection_enabled = True
    disable = bisector.disable_subsystem
    # Some switches that it doesn't list turn off the whole backend.
    listed = [subsystem.name for subsystem in module.BACKENDS.get(SETTINGS["backend"], ())]

    def noted(backend: str, subsystem: str, debug_info: Any = None) -> Any:
        if backend == SETTINGS["backend"] and subsystem in listed:
            note(subsystem, str(debug_info()) if debug_info else "")
        return disable(backend, subsystem, debug_info)

    bisector.disable_subsystem = staticmethod(noted)
