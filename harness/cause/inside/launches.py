"""Has the simulator list each kernel launch."""

import os


def on_start() -> None:
    os.environ["TORCH_BISECT_LAUNCHES"] = os.path.join(os.path.dirname(__file__), "out", "launches")
