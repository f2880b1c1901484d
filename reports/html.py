"""The report, as one self-contained page."""

import base64
import gzip
import json
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
from markupsafe import Markup

from ..engine.problems import Worst
from ..engine.results import Cell, Coverage, FindingRecord, OperatorInfo, Results, Tolerance
from ..engine.run_status import has_failed, shortfall
from ..engine.severity import MEANINGS, SEVERITIES
from ..engine.vocabulary import CHECKS, DTYPES, SHORT_NAMES
from . import calls, overview, resolution, sampling
from .accuracy import charts, figure
from .matrix import LABELS, MARKS, Links, Square
from .names import other_names
from .pages import template
from .terminal import budget_notes, caveat, verdict

PLAIN = 2_000_000
"""Closed cards stay plain text up to this many characters in all. The others are compressed."""
CHECK_MEANINGS = {
    "forward": "results",
    "gradient": "the backward pass",
    "layout": "strided views",
    "special": "NaN, inf, empty",
    "invalid": "must raise",
    "promotion": "mixed types",
    "inplace": "in place and out=",
    "tangent": "forward mode",
    "second_order": "second derivatives",
}


@dataclass
class Chapter:
    """The section about one operator."""

    info: OperatorInfo
    cells: list[Cell] = field(default_factory=list)
    coverage: list[Coverage] = field(default_factory=list)
    findings: list[FindingRecord] = field(default_factory=list)

    def cells_of(self, backend: str, dtype: str) -> list[Cell]:
        return [cell for cell in self.cells if (cell.backend, cell.dtype) == (backend, dtype)]

    @property
    def tolerances(self) -> dict[tuple[str, str, str], dict[str, Tolerance]]:
        """By dtype, range and line to paste: the tolerance as each backend met it."""
        found: dict[tuple[str, str, str], dict[str, Tolerance]] = defaultdict(dict)
        for cell in self.cells:
            for each in cell.tolerances:
                found[cell.dtype, each.scope, line_to_paste(each)][cell.backend] = each
        return found

    @property
    def is_exact(self) -> bool:
        """Whether no floating result that passed was allowed any error."""
        worst = [c.worst_passing for c in self.cells if "float" in c.dtype and c.check == "forward"]
        return any(worst) and all(each.bound == 0 for each in worst if each)


@dataclass
class Bodies:
    """The bodies of closed cards, which stay out of the document until a card is opened."""

    room: int
    packed: dict[str, str] = field(default_factory=dict)

    def fold(self, name: str, body: Markup) -> Markup:
        self.room -= len(body)
        if self.room < 0:
            self.packed[name], body = (
                body,
                Markup("<p>In so large a report, this needs JavaScript."),
            )
        return Markup("<noscript>{}</noscript>").format(body)

    def pack(self) -> str:
        text = json.dumps(self.packed, ensure_ascii=False).encode(errors="replace")
        return base64.b64encode(gzip.compress(text, 6, mtime=0)).decode() if self.packed else ""


def line_to_paste(tolerance: Tolerance) -> str:
    nan = ", equal_nan=True" * tolerance.equal_nan
    limits = f"rtol={tolerance.rtol:g}, atol={tolerance.atol:g}"
    return f"torch.testing.assert_close(got, want, {limits}{nan})"


def share(worst: Worst | None) -> str:
    """Format the worst error as a multiple of its bound."""
    if worst is None:
        return ""
    if worst.share is None:
        return "∞"
    if worst.share == 0:
        return "exact"
    if 0.01 <= worst.share < 100:
        return f"{worst.share:.2f}"
    return np.format_float_scientific(worst.share, 0, trim="-", exp_digits=1).replace("+", "")


def chapters(results: Results, findings: list[FindingRecord]) -> list[Chapter]:
    infos = {info.name: info for info in results.asked.operators}
    names = dict.fromkeys(cell.op for cell in results.cells)
    found = {op: Chapter(infos.get(op, OperatorInfo(op, "", ()))) for op in names}
    for cell in sorted(results.cells, key=lambda c: (DTYPES.index(c.dtype), CHECKS.index(c.check))):
        found[cell.op].cells.append(cell)
    for each in (each for each in results.coverage if each.op in found):
        found[each.op].coverage.append(each)
    for finding in findings:
        for op in (op for op in finding.ops if op in found):
            found[op].findings.append(finding)
    return list(found.values())


def html(results: Results) -> str:
    faults = {backend.name: overview.faults(results, backend.name) for backend in results.backends}
    ranked = sorted((fault for own in faults.values() for fault in own), key=lambda f: f.order)
    known = [finding for fault in ranked for finding in fault.findings if finding.known]
    every, links = chapters(results, results.new_findings + known), Links(results)
    run = {chapter.info.name for chapter in every}
    dtypes, checks = ({getattr(cell, key) for cell in results.cells} for key in ("dtype", "check"))
    filters = {
        "op": sorted(run),
        "family": list(dict.fromkeys(filter(None, (chapter.info.family for chapter in every)))),
        "backend": [backend.name for backend in results.backends],
        "dtype": [dtype for dtype in DTYPES if dtype in dtypes],
        "check": [check for check in CHECKS if check in checks],
        "status": list(MARKS),
        "severity": [each for each in SEVERITIES if each in links.severities.values()],
    }
    return template("report").render(
        results=results,
        verdict=verdict(results),
        caveat=caveat(results),
        failed=has_failed(results),
        shortfall=shortfall(results),
        notes=budget_notes(results),
        chapters=every,
        faults=faults,
        known=known,
        links=links,
        bodies=Bodies(PLAIN),
        not_run=[info.name for info in results.asked.operators if info.name not in run],
        filters=filters,
        vocabulary={"labels": list(LABELS.items()), "dtypes": {d: d for d in DTYPES} | SHORT_NAMES},
        marks=MARKS,
        labels=LABELS,
        meanings=MEANINGS,
        check_meanings=CHECK_MEANINGS,
        **{each.__name__: each for each in (Square, share, figure, charts, other_names)},
        **{
            each.__name__.rpartition(".")[2]: each
            for each in (calls, overview, resolution, sampling)
        },
    )
