"""The commands. The noxfile reads this with only nox installed."""

SUMMARIES = {
    "bisect": "Find the releases that introduced and fixed a failure.",
    "why": "Find the function, the operator and the commit behind each change.",
    "matrix": "Run repros on every release.",
    "run": "Run a repro on one release, and show its output.",
    "report": "Render what is stored.",
    "new": "Turn a script, an issue or a notebook into a repro with a header.",
    "minimize": "Cut a script down to the statements that show its failure.",
    "merge": "Join the stores of other machines or CI shards into this one.",
    "cache": "List or clear the cached environments.",
    "doctor": "Say what this machine can run, and why not the rest.",
}
