"""Plant faults in the judge, the ledger's matching and the exit statuses, and run their tests.

    python benchmarks/mutants.py [MODULE...]

Each fault changes one comparison or one logical operator. The script lists those that no test
notices, and exits 1 if one of them is not known to be harmless.
"""

import ast
import copy
import inspect
import os
import sys
from collections.abc import Iterator
from functools import reduce
from importlib import import_module
from pathlib import Path
from types import CodeType

import pytest

ROOT = Path(__file__).parents[1]
LEDGER_TESTS = [f"tests/engine/test_ledger_{part}.py" for part in ("effects", "scope", "matching")]
TESTS = {
    "opdiff.engine.judge": ["tests/engine/test_judge.py"],
    "opdiff.engine.ledger": LEDGER_TESTS,
    "opdiff.engine.ledger_matching": LEDGER_TESTS,
    "opdiff.engine.run_status": ["tests/engine/test_run_status.py"],
    "opdiff._status": ["tests/engine/test_run_status.py"],
}
OPPOSITES = [
    (ast.Lt, ast.GtE),
    (ast.Gt, ast.LtE),
    (ast.Eq, ast.NotEq),
    (ast.Is, ast.IsNot),
    (ast.In, ast.NotIn),
    (ast.And, ast.Or),
    (ast.BitAnd, ast.BitOr),
]
OTHER = dict(OPPOSITES) | {b: a for a, b in OPPOSITES}
HARMLESS = {
    "comparable: is_inexact(expected.value) and is_inexact(got)": "NumPy promotes a mixed pair",
    "split: excused != wrong": "the problem is only described again",
    "excused: wrong | ~excused": "the condition only saves time",
    "fits_models: e.effect or e.effect.model": "each of these entries has a model",
    "wrong_elements: p.output == output or p.kind == 'value'": "a right sum adds no element",
    "wrong_elements: output in total.groups or total.groups.keys() <= verdict.arrays.keys()": (
        "no operator has two different sums"
    ),
}
"""Faults that change no result, each with the reason."""


def changed(node: ast.AST) -> ast.AST | None:
    """Return the node with a fault in it, if it is of a kind that can have one."""
    match node := copy.copy(node):
        case ast.Compare(ops=[first, *rest]):
            node.ops = [OTHER[type(first)](), *rest]
        case ast.BoolOp(op=op) | ast.BinOp(op=op) | ast.AugAssign(op=op) if type(op) in OTHER:
            node.op = OTHER[type(op)]()
        case ast.UnaryOp(op=ast.Not() | ast.Invert()):
            return node.operand
        case ast.Name(id="any" | "all"):
            node.id = "all" if node.id == "any" else "any"
        case ast.Attribute(attr="any" | "all"):
            node.attr = "all" if node.attr == "any" else "any"
        case _:
            return None
    return node


class Replacing(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self.old, self.new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self.new if node is self.old else self.generic_visit(node)


def functions(tree: ast.Module) -> Iterator[tuple[list[str], ast.FunctionDef]]:
    for node in tree.body:
        owner, members = (
            ([node.name], node.body) if isinstance(node, ast.ClassDef) else ([], [node])
        )
        yield from (([*owner, f.name], f) for f in members if isinstance(f, ast.FunctionDef))


def mutants(module) -> Iterator[tuple[str, object, CodeType]]:
    """Yield each fault's description, the function that has it, and the faulty code."""
    for path, function in functions(ast.parse(inspect.getsource(module))):
        body = [node for statement in function.body for node in ast.walk(statement)]
        for node in (node for node in body if changed(node) is not None):
            tree, twin = copy.deepcopy((function, node))
            faulty = ast.Module([Replacing(twin, changed(twin)).visit(tree)], [])
            compiled = compile(ast.fix_missing_locations(faulty), module.__file__, "exec")
            code = next(c for c in compiled.co_consts if getattr(c, "co_name", "") == path[-1])
            line = inspect.getsourcelines(module)[0][node.lineno - 1].strip()
            what = ast.unparse(changed(node))
            what += f" in `{line}`" if isinstance(node, ast.Name) else ""
            yield f"{path[-1]}: {what}", reduce(getattr, path, module), code


def passes(tests: list[str], function=None, code: CodeType | None = None) -> bool:
    if (child := os.fork()) == 0:
        if function:
            function.__code__ = code
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        os._exit(pytest.main(["-x", "--tb=no", "--assert=plain", "-p", "no:cacheprovider", *tests]))
    return os.waitpid(child, 0)[1] == 0


def main() -> int:
    os.chdir(ROOT)
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    for warm in ("opdiff._check", "opdiff._job", "opdiff.cases.ops.unary"):
        import_module(warm)
    planted, missed = 0, []
    for name in sys.argv[1:] or TESTS:
        if not passes(TESTS[name]):
            raise SystemExit(f"the tests of {name} fail without a fault")
        for what, function, code in mutants(import_module(name)):
            planted += 1
            if passes(TESTS[name], function, code):
                missed.append(what)
                print(f"not noticed: {what}  ({HARMLESS.get(what, 'NEEDS A TEST')})", flush=True)
    print(f"{planted - len(missed)} of {planted} planted faults were noticed")
    return not HARMLESS.keys() >= set(missed)


if __name__ == "__main__":
    raise SystemExit(main())
