"""Writes the pages that are made from the code: python docs/generate.py"""

from collections import Counter
from pathlib import Path

from opdiff._job import built_in_ledger
from opdiff.cases import catalogue
from opdiff.engine.ledger import Entry
from opdiff.engine.prose import in_prose
from opdiff.reports.markdown import fenced, text
from opdiff.reports.text import KINDS, call_lines

TRACKERS = {"pytorch": "pytorch/pytorch", "Paddle": "PaddlePaddle/Paddle"}
CLASSES = ("bug", "precision", "convention")


def defects() -> str:
    ledger = built_in_ledger()
    backends = sorted({entry.backend for entry in ledger}, key=lambda name: ("+" in name, name))
    counts = Counter((entry.backend, entry.category) for entry in ledger)
    rows = [("Backend", *CLASSES), ("---",) * 4]
    rows += [
        (f"[{b}](#{b.replace('+', '')})", *(str(counts[b, each]) for each in CLASSES))
        for b in backends
    ]
    parts = [
        "# Known defects",
        "`python docs/generate.py` makes this page from [the ledger](ledger.md). Calls are in the\n"
        "common signature, which is torch's. An entry of one mode\n"
        "[may show in others too](backends.md#the-ledger).",
        "\n".join(f"| {' | '.join(row)} |" for row in rows),
    ]
    for backend in backends:
        parts += [f"## {backend}", *(section(e) for e in ledger if e.backend == backend)]
    return "\n\n".join(parts) + "\n"


def section(entry: Entry) -> str:
    op = catalogue.load(entry.case.op)
    about = [f"**{entry.category}**", ", ".join(entry.ops), f"`{entry.versions}`"]
    about.append(", ".join(KINDS[kind] for kind in entry.kinds))
    if entry.report:
        tracker, _, number = entry.report.partition("#")
        about.append(f"[{entry.report}](https://github.com/{TRACKERS[tracker]}/issues/{number})")
    when = "; or ".join(in_prose(op, conditions) for conditions in entry.when)
    parts = [
        f"### {entry.id}",
        " · ".join(about),
        f"{text(entry.reason)} It shows {text(when)}.",
        fenced("\n".join([*call_lines(entry.case), f"right: {entry.right}"]), "text"),
    ]
    return "\n\n".join(parts)


PAGES = {"defects.md": defects}

if __name__ == "__main__":
    for name, page in PAGES.items():
        Path(__file__).with_name(name).write_text(page(), encoding="utf-8")
