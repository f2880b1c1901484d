"""Write all that is derived from the operators' specs.

    python scripts/update.py mish    # after adding or changing an operator
    python scripts/update.py            # the index and the pages alone

It writes the catalogue's index and `reference/__init__.py`, then the snapshots of the operators
that are named, and then the generated pages of the manual.
"""

import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from pkgutil import iter_modules

from opdiff.cases import catalogue, ops

ROOT = Path(__file__).parents[1]
REFERENCE = '''"""What each operator means, in NumPy.

Every function has the name, parameters and defaults of its torch counterpart. A floating result
is float64, and a complex one complex128. Invalid arguments raise `ValueError`, `TypeError` or
`IndexError`.
"""

# `python scripts/update.py` writes this file from the specs.
# ruff: noqa: I001, RUF022
# fmt: off
{imports}

{exported}
'''


def listing(start: str, names: list[str], brackets: str) -> str:
    """Return `start` and the names, in brackets if they need several lines."""
    if len(line := start + ", ".join(names)) <= 100:
        return line
    lines = textwrap.indent(textwrap.fill(", ".join(names) + ",", 96), "    ")
    return f"{start}{brackets[0]}\n{lines}\n{brackets[1]}"


def derived_files() -> dict[Path, str]:
    index = {family.name: catalogue.specs_of(family.name) for family in iter_modules(ops.__path__)}
    specs = sorted(item for family in index.values() for item in family.items())
    modules = defaultdict(list)
    for name, spec in specs:
        modules[spec.reference.__module__.rpartition(".")[2]].append(name)
    imports = (listing(f"from .{name} import ", modules[name], "()") for name in sorted(modules))
    exported = listing("__all__ = ", [f'"{name}"' for name, _ in specs], "[]")
    return {
        ROOT / "cases/index.json": json.dumps({f: list(index[f]) for f in index}, indent=2) + "\n",
        ROOT / "reference/__init__.py": REFERENCE.format(
            imports="\n".join(imports), exported=exported
        ),
    }


if __name__ == "__main__":
    if catalogue.INDEX.resolve().parents[1] != ROOT.resolve():
        raise SystemExit("the installed opdiff is not this clone; run: pip install -e .")
    for path, text in derived_files().items():
        path.write_text(text, encoding="utf-8")
    # Each step needs a new process, since it reads what the one before it wrote.
    if names := sys.argv[1:]:
        subprocess.run([sys.executable, ROOT / "scripts/snapshot.py", *names], check=True)
    subprocess.run([sys.executable, ROOT / "docs/generate.py"], check=True)
