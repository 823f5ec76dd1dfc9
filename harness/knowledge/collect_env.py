"""torch's own description of an installation, which maintainers ask for."""

import re

from harness.values.results import Cell
from harness.values.runs import Workload

COLLECT_ENV = Workload(
    "import torch.utils.collect_env\ntorch.utils.collect_env.main()\n", name="collect_env", promotes=False
)


def with_packages(printed: str, cell: Cell | None) -> str | None:
    """It asks pip for the packages, and an environment has no pip. These are the ones that the cell's run had."""
    packages = {**cell.info.packages, "torch": cell.build.version} if cell and cell.info else {}
    listed = "\n".join(f"[pip] {name}=={version}" for name, version in sorted(packages.items()))
    return (
        re.sub(r"(?m)(?:^\[pip3?\] .*\n?)+", lambda found: f"{listed}\n" if listed else found[0], printed).strip()
        or None
    )
