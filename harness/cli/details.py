"""The evidence that the terminal shows above an answer."""

from harness.report import causes
from harness.values.results import Row


def details(row: Row) -> list[str]:
    lines = []
    for transition in row.transitions:
        before, after = transition.before, transition.after
        heading = transition.summary or transition.kind
        lines.append(f"{heading}: {before.build.id} ({before.verdict}) -> {after.build.id} ({after.verdict})")
        shown = [before.signature if transition.kind == "fixed" else after.signature]
        shown += [f"{f.kernel}: {f.detail or f.text}" for f in after.findings[:1] if transition.kind != "fixed"]
        shown += [transition.remark, transition.diff]
        if transition.undecided_between:
            shown.append(f"not decided between them: {', '.join(transition.undecided_between)}")
        shown += [*causes.summary(row, transition), *(f"  {text}" for text in causes.particulars(row, transition))]
        lines += [f"    {line}" for text in shown if text for line in text.splitlines() if line]
    if not row.transitions:
        lines += list(dict.fromkeys(cell.signature for cell in row.cells if cell.signature))
    return [*lines, *row.notes, *row.reported, *row.disagreements]
