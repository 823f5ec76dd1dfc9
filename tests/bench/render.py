"""Times the renderers, and the page in Chromium: `python -m tests.bench.render`."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from msgspec.structs import replace

from harness.report import write
from harness.values.results import Report
from tests.support import reports
from tests.support.browser import CHROMIUM, chromium

REPROS = 500

ONE_REPRO = """
import pathlib, sys, time
from tests.support.reports import single
report, start = single(), time.process_time()
from harness.report import write
write(report, pathlib.Path(sys.argv[1]))
print(time.process_time() - start)
"""
ACTIONS = {
    "load": "",
    "open a cell": "document.querySelector('.matrix a.mark').click()",
    "close it": "document.querySelector('dialog').close()",
    "filter": "form.text.value = 'repro_4'; form.dispatchEvent(new Event('input'))",
    "clear the filter": "form.text.value = ''; form.dispatchEvent(new Event('input'))",
    "tick a row": "document.querySelector('.matrix input').click()",
    "scroll": "scrollTo(0, 6000)",
}
UNTIL_PAINTED = """async () => {
    const form = document.forms[0];
    %s;
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
}"""


def large(lines_of_output):
    """Every cell has an output of its own, which is the worst case for sharing."""
    rows = []
    for number in range(REPROS):
        row = reports.row(f"repro_{number}", "uu" + "p" * (number % 40 + 1) + "FFFp", cause=reports.PROVED)
        cells = {}
        for cell in row.cells:
            stdout = f"{number} on {cell.version}: tensor([0.1234, 0.5678, 0.9012])\n" * lines_of_output
            cells[cell.build] = replace(cell, outcome=replace(cell.outcome, stdout=stdout))
        edges = [
            replace(edge, before=cells[edge.before.build], after=cells[edge.after.build]) for edge in row.transitions
        ]
        repro = replace(row.repro, script=f"# {number}\n{reports.SCRIPT * 6}")
        rows.append(replace(row, repro=repro, cells=tuple(cells.values()), transitions=tuple(edges)))
    return Report(reports.BUILDS, tuple(rows))


def time_in_browser(path):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        devtools = page.context.new_cdp_session(page)
        devtools.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.goto(path.as_uri(), timeout=0)
        spent = 0
        for name, action in ACTIONS.items():
            page.evaluate(UNTIL_PAINTED % action)
            metrics = {metric["name"]: metric["value"] for metric in devtools.send("Performance.getMetrics")["metrics"]}
            print(f"  {name}: {metrics['TaskDuration'] - spent:.2f} s of the main thread's CPU")
            spent = metrics["TaskDuration"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        seconds = min(float(subprocess.check_output([sys.executable, "-c", ONE_REPRO, folder])) for _ in range(5))
        print(f"1 repro, with imports, best of 5: {seconds:.2f} s of CPU")
        for lines in (1, 200):
            report = large(lines)
            start, cpu_start = time.perf_counter(), time.process_time()
            paths = write(report, Path(folder))
            times = f"{time.perf_counter() - start:.1f} s ({time.process_time() - cpu_start:.1f} s of CPU)"
            sizes = ", ".join(f"{path.suffix} {path.stat().st_size / 1e6:.2f} MB" for path in paths)
            print(f"{REPROS} repros x 53, {lines} lines a cell: {times}; {sizes}")
        if CHROMIUM:
            time_in_browser(paths[0])


if __name__ == "__main__":
    main()
