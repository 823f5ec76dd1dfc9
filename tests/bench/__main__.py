"""torch-bisect beside what a user would do instead, in one run. docs/performance.md has the method."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from tests.bench import parts

PARTS = {part.__name__: part for part in (parts.readme, parts.home, parts.cold, parts.warm, parts.scale, parts.disk)}

parser = argparse.ArgumentParser(prog="nox -s bench --", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
parser.add_argument("--folder", type=Path, help="where to work; it needs 35 GB (default: the temporary folder)")
arguments = parser.parse_args()
if unknown := set(arguments.parts) - PARTS.keys():
    parser.error(f"there is no part {unknown.pop()}")

print(f"{platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}", flush=True)
for name in arguments.parts or PARTS:
    with tempfile.TemporaryDirectory(prefix="bench-", dir=arguments.folder) as folder:
        print(f"\n{PARTS[name].__doc__}", flush=True)
        PARTS[name](Path(folder))
