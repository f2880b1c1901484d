"""Writes the pages that are made from the code: python docs/generate.py"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path

from opdiff._job import built_in_ledger
from opdiff.adapters.binding import Binding
from opdiff.adapters.native import FLOAT8S, FLOATS, INTEGERS, Arithmetic
from opdiff.adapters.registry import ADAPTERS
from opdiff.cases import catalogue
from opdiff.engine.backends.source import source
from opdiff.engine.causes.prose import in_prose, joined
from opdiff.engine.ledger import ANYTHING, Entry
from opdiff.engine.severity import MEANINGS, NAMES, SEVERITIES
from opdiff.engine.spec import OpSpec
from opdiff.engine.vocabulary import KINDS
from opdiff.reference.bounds.precision import OWN
from opdiff.reports.markdown import fenced, text
from opdiff.reports.text import call_lines

TRACKERS = {"pytorch": "pytorch/pytorch", "Paddle": "PaddlePaddle/Paddle"}
LEDGER = built_in_ledger()
FAMILIES = [*catalogue.FAMILIES, catalogue.PROGRAMS]
MADE = "`python docs/generate.py` makes this page from"


def page(*parts: str) -> str:
    return "\n\n".join(parts) + "\n"


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are Markdown already."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [headings, ["---"] * len(headings), *rows])


def family_of(entry: Entry) -> str:
    return catalogue.load(entry.case.op).family


def place(entry: Entry) -> str:
    """Return the backend of an entry, with its device unless it applies to the CPU."""
    return entry.backend if "cpu" in entry.devices else f"{entry.backend}:{entry.devices[0]}"


def link(entry: Entry) -> str:
    return f"[{entry.id}](defects/{family_of(entry)}.md#{entry.id})"


def defects() -> str:
    backends = sorted(set(map(place, LEDGER)), key=lambda name: ("+" in name, name))
    severities = Counter((entry.severity, place(entry)) for entry in LEDGER)
    families = Counter((family_of(entry), place(entry)) for entry in LEDGER)
    worst = [entry for entry in LEDGER if entry.severity == "ordinary"]
    parts = [
        "# Known defects",
        f"Of the {len(LEDGER)} entries of [the ledger](ledger.md), {len(worst)} are "
        f"[{NAMES['ordinary']}](#wrong-on-ordinary-input).\n"
        "Each entry is one cause within one family, however many operators it reaches.\n"
        "The [severities](ledger.md#severity) are model-labelled.\n"
        f"{MADE} the ledger.\n"
        "An entry of one mode [may show in others too](backends.md#the-ledger).",
        table(
            ("Severity", *backends, "Meaning"),
            (
                (NAMES[name], *(str(severities[name, b]) for b in backends), MEANINGS[name])
                for name in SEVERITIES
            ),
        ),
        "## Wrong on ordinary input",
    ]
    for backend in (b for b in backends if severities["ordinary", b]):
        own = (entry for entry in worst if place(entry) == backend)
        rows = ((", ".join(entry.ops), text(entry.reason), link(entry)) for entry in own)
        parts += [f"### {backend}", table(("Operators", "What goes wrong", "Entry"), rows)]
    by_family = (
        (f"[{name}](defects/{name}.md)", *(str(families[name, b]) for b in backends))
        for name in FAMILIES
    )
    return page(*parts, "## All entries, by family", table(("Family", *backends), by_family))


def family_defects(family: str) -> str:
    entries = [entry for entry in LEDGER if family_of(entry) == family]
    entries.sort(key=lambda entry: SEVERITIES.index(entry.severity))
    parts = [
        f"# Known defects: {family}",
        f"{MADE} [the ledger](../ledger.md).\nCalls are in the common signature, which is torch's.",
    ]
    for backend in sorted(set(map(place, entries)), key=lambda name: ("+" in name, name)):
        parts += [f"## {backend}", *(section(e) for e in entries if place(e) == backend)]
    return page(*parts)


def section(entry: Entry) -> str:
    op = catalogue.load(entry.case.op)
    about = [f"**{NAMES[entry.severity]}**", ", ".join(entry.ops), f"`{entry.versions}`"]
    about += [f"on {joined(entry.devices, 'and')}"] * (entry.devices != ("cpu",))
    about += [f"with {entry.instructions}"] * bool(entry.instructions)
    about.append(", ".join(KINDS[kind] for kind in entry.kinds))
    if entry.report:
        tracker, _, number = entry.report.partition("#")
        about.append(f"[{entry.report}](https://github.com/{TRACKERS[tracker]}/issues/{number})")
    when = "; or ".join(
        in_prose(op, conditions) + f", in the versions {versions}" * bool(versions)
        for conditions, versions in zip_longest(entry.when, entry.trigger_versions)
    )
    parts = [
        f"### {entry.id}",
        " · ".join(about),
        f"{text(entry.reason)} It shows {text(when)}.",
        *excused(entry),
        fenced("\n".join([*call_lines(entry.case), f"right: {entry.right}"]), "text"),
    ]
    return "\n\n".join(parts)


def excused(entry: Entry) -> list[str]:
    if (effect := entry.effect) is None:
        return []
    values, right = (
        joined([x if isinstance(x, str) else f"{x:g}" for x in listed], "or")
        for listed in (effect.gives, effect.instead_of)
    )
    format = "the data's own type" if effect.precision == OWN else effect.precision
    ways = {
        f"what is right in {format}": effect.precision,
        f"what the model `{effect.model}` gives": effect.model,
        values + f" in place of {right}" * (ANYTHING not in effect.instead_of): effect.gives,
        f"an error of up to {effect.absolute:g}": effect.absolute,
        f"a relative error of up to {effect.relative:g}": effect.relative,
    }
    outputs = joined([f"`{name}`" for name in entry.outputs], "and")
    return [f"In {outputs}, the entry excuses {'; or '.join(way for way in ways if ways[way])}."]


def types(dtypes: Iterable[str]) -> str:
    left, words = list(dtypes), []
    for group, word in ((FLOATS, "floats"), (INTEGERS, "integers")):
        mine = [dtype for dtype in group if dtype in left]
        words += [word] if len(mine) == len(group) else mine
    return ", ".join([*words, *(dtype for dtype in ("bool", *FLOAT8S) if dtype in left)])


def support(op: OpSpec, binding: Binding | None) -> str:
    if binding is None:
        return "no counterpart"
    if not (has := list(filter(binding.has, op.dtypes))):
        return "no CPU kernel"
    typed = "all types" if len(has) == len(op.dtypes) else types(has)
    return f"{typed}. Lacks: {lacking}" if (lacking := lacks(binding)) else typed


def lacks(binding: Binding) -> str:
    return "; ".join(
        [*binding.lacks, *binding.cpu_lacks, *(f"off the CPU, {x}" for x in binding.device_lacks)]
    )


def sums(binding: Binding | None) -> str:
    """Mark a kernel that is declared to round no step to a half type."""
    if binding is None or binding.half == Arithmetic():
        return ""
    if binding.half.coordinate:
        return " ‡"
    return " †" if binding.half.sums[1] is None else " ††"


def catalogue_page() -> str:
    counts = [
        f"{sum(name in adapter.bindings for name in catalogue.FAMILY_OF)} on {adapter.name}"
        for adapter in ADAPTERS.values()
    ]
    parts = [
        "# The catalogue",
        f"{MADE} the code. It has {len(catalogue.FAMILY_OF)} operators: {joined(counts, 'and')}.\n"
        "Each has the name, parameters and defaults of `torch.nn.functional.<op>`, or else of "
        "`torch.<op>`.\nThe backends' columns are for the CPU; a call that a backend lacks is "
        'reported as unsupported.\n"Floats" are float64, float32, float16 and bfloat16, and '
        '"integers" are int64, int32, int16, int8 and uint8.',
        "A mark shows what a kernel is [declared](bounds.md#declared-arithmetic) to compute wholly "
        "in float32 when its\ndata have a half type: † the forward pass, †† both passes, ‡ only "
        "coordinates.",
    ]
    for family, names in catalogue.FAMILIES.items():
        rows = [
            (
                op.name,
                types(op.dtypes),
                ", ".join(op.differentiable) or "none",
                *(
                    support(op, binding) + sums(binding)
                    for binding in (each.bindings.get(op.name) for each in ADAPTERS.values())
                ),
            )
            for op in map(catalogue.load, names)
        ]
        parts += [f"## {family}", table(("Operator", "Types", "Gradients", *ADAPTERS), rows)]
        parts.append(f"[Known defects](defects/{family}.md)")
    return page(*parts)


def differences(op: OpSpec, binding: Binding) -> Iterator[str]:
    renamed = [f"`{a}` → `{b}`" for a, b in binding.rename.items() if a in op.parameters and a != b]
    if renamed:
        yield f"Renamed: {', '.join(renamed)}."
    if passed := [f"`{n}={source(x)}`" for n, x in binding.defaults.items() if not callable(x)]:
        yield f"For torch's defaults, pass {joined(passed, 'and')}."
    if binding.first_only:
        yield "It returns only the first element of torch's tuple."
    if binding.note:
        yield " ".join(binding.note.split())
    if lacking := lacks(binding):
        yield f"Lacks: {lacking}."
    for words, (_, other) in binding.variants.items():
        mine = [line for line in differences(op, other) if line not in own_lines(op, binding)]
        if other.path != binding.path:
            yield " ".join([f"For {words}, use `{other.path}`.", *mine])


def own_lines(op: OpSpec, binding: Binding) -> list[str]:
    return list(differences(op, replace(binding, variants={})))


def porting() -> str:
    torch, paddle = ADAPTERS["torch"], ADAPTERS["paddle"]
    absent = [name for name in catalogue.FAMILY_OF if name not in paddle.bindings]
    parts = [
        "# Porting from torch to Paddle",
        f"{MADE} the tables by which opdiff calls Paddle {paddle.described},\n"
        f"so every run tests them. torch is {torch.described}. Pass arguments by keyword, since "
        "their order often differs.\n[The catalogue](catalogue.md) has the types that each "
        "framework takes, and [a recording](models.md) judges the\ncalls of your own model. Under "
        '"Known differences", `paddle-…` is where Paddle departs from the\ndefinition, and '
        "`torch-…` where torch does. Those that concern only invalid calls are left out.",
    ]
    if absent:
        parts.append(f"Paddle has no counterpart of {joined(absent, 'or')}.")
    current = [
        entry
        for entry in LEDGER
        if place(entry) in ADAPTERS and entry.check != "invalid"
        if entry.versions.contains(ADAPTERS[entry.backend].described)
    ]
    for family, names in catalogue.FAMILIES.items():
        rows = []
        for op in (catalogue.load(name) for name in names if name in paddle.bindings):
            known = [link(entry) for entry in current if op.name in entry.ops]
            binding = paddle.bindings[op.name]
            paths = f"`{torch.bindings[op.name].path}`<br>→ `{binding.path}`"
            changes = " ".join(differences(op, binding)) or "None."
            rows.append((paths, changes, "<br>".join(known) or "None."))
        parts += [f"## {family}", table(("Counterpart", "Arguments", "Known differences"), rows)]
    return page(*parts)


PAGES = {
    "catalogue.md": catalogue_page,
    "porting.md": porting,
    "defects.md": defects,
    **{f"defects/{name}.md": partial(family_defects, name) for name in FAMILIES},
}

if __name__ == "__main__":
    if Path(catalogue.__file__).resolve().parents[1] != Path(__file__).resolve().parents[1]:
        raise SystemExit("the installed opdiff is not this clone; run: pip install -e .")
    for name, make in PAGES.items():
        (Path(__file__).parent / name).write_text(make(), encoding="utf-8")
