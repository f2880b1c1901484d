"""`opdiff.check`: judging a function of your own."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ._check_files import PathLike, run_check
from ._kernel import Definition, prepared
from .adapters.tracing import Untraceable
from .engine import results
from .engine.domain import Domain
from .engine.errors import UsageError
from .engine.files.stored import load_case
from .engine.layouts import with_views
from .engine.traced.spec import ProgramSpec
from .engine.vocabulary import CHECKS
from .reference.bounds.precision import OWN
from .reports import resolution, sampling
from .reports.script import script
from .reports.text import described


@dataclass(frozen=True, eq=False)
class Finding:
    """One fault, shown by the smallest case that was found for it."""

    op: str
    dtype: str
    dtypes: tuple[str, ...]
    """Every dtype in which the fault was seen."""
    check: str
    kind: str
    message: str
    args: dict[str, Any] = field(repr=False)
    """The call that `fn` got, by parameter name: NumPy arrays and plain values."""
    upstream: Any = field(repr=False)
    """The gradient of the output, if the backward pass is at fault; otherwise None."""
    repro: str = field(repr=False)
    """The text of a script that exits 1 while the fault is there."""
    entry: str | None = None
    """The id of the entry in `known` that excuses it, if one does."""

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False, repr=False)
class CheckResult:
    op: str
    cases: int
    """The number of calls that were judged."""
    findings: list[Finding]
    not_run: dict[str, int]
    """The calls that were unsupported or skipped, by reason."""
    shortfalls: list[str] = field(default_factory=list)
    """What was asked for and not tested, each with advice on which argument to change."""
    resolution: dict[str, float] = field(default_factory=dict)
    """By dtype, the smallest relative error in the result that would have been caught.

    It is that of the class of sizes where it is worst, and 0 for results that are integers.
    """
    gradient_resolution: dict[str, float] = field(default_factory=dict)
    """The same for an error in the gradients."""
    sampled: float | None = None
    """If only a sample of the elements of large calls was judged, the share that was."""
    known: list[Finding] = field(default_factory=list)
    """The faults that entries in `known` excused. They are not among the `findings`."""
    fixed: list[str] = field(default_factory=list)
    """The ids of the entries in `known` whose own cases pass now. They excuse nothing."""

    @property
    def ok(self) -> bool:
        return self.cases > 0 and not self.findings and not self.shortfalls

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        kinds = "".join(f"; {f.check}: {f.kind}" for f in self.findings)
        return f"<{str(self).splitlines()[0]}{kinds}>"

    def __str__(self) -> str:
        count = len(self.findings)
        new = " new" * bool(self.known)
        head = (
            f"{self.op}: {count or 'no'}{new} finding{'s' * (count != 1)} in {self.cases:,} cases"
        )
        head += ", but too little was judged" * bool(self.shortfalls and not count)
        lines = [head if self.cases else f"{self.op}: no case was judged"]
        lines += [f"  {shortfall}" for shortfall in self.shortfalls]
        for name, found in (("", self.resolution), (" of gradients", self.gradient_resolution)):
            lines += [f"  resolution{name}: {text}" for text in [resolution.listed(found)] if text]
        lines += [f"  {line}" for line in sampling.in_words(self.sampled)]
        lines += [f"  known: {f.entry} ({f.message.splitlines()[0]})" for f in self.known]
        lines += [f"  fixed: {name} no longer shows; update the ledger" for name in self.fixed]
        lines += [f"  not run ({n:,}): {reason}" for reason, n in self.not_run.items()]
        return "\n\n".join(["\n".join(lines), *map(str, self.findings)])


def check(
    op: Definition,
    fn: Callable[..., Any],
    *,
    args: Sequence[Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    dims: Mapping[str, Any] | None = None,
    tensors: str | None = None,
    reference_tensors: str | None = None,
    dtypes: Iterable[Any] | None = None,
    checks: Iterable[str] | None = None,
    examples: int | None = None,
    seed: int = 0,
    where: Callable[[dict[str, Any]], object] | None = None,
    vjp: Callable[..., Any] | None = None,
    accumulate: str | None = None,
    flush_subnormals: bool = False,
    fast_math: bool = False,
    mutates: Iterable[str | int] | None = None,
    known: PathLike | Sequence[PathLike] | None = None,
    out: PathLike | None = None,
    isolate: bool = True,
    device: str | None = None,
) -> CheckResult:
    """Judge the kernel `fn` against its definition `op`.

    `op` is a function or a module in plain torch or Paddle, which needs `args` or `inputs`. It is
    traced, and the tolerance comes from its own steps. Or it is the name of an operator of the
    catalogue, or an `opdiff.Operator`. Then `fn` is called as torch would be: required parameters
    by position, and by keyword the optional ones that it declares.

    `fn` raises `NotImplementedError` for a call that it does not support.

    Args:
        args: One call's positional arguments, so that `fn` is called as `fn(*args)`. That very
            call is judged first, and then `examples` more with new floating data.
        inputs: The calls to generate, by parameter name: a shape such as "M N", an
            `opdiff.Input`, or a list of plain values to choose from.
        dims: The lengths of the dimensions that `inputs` names, each as a list or a range.
        tensors: What `fn` takes and returns: "numpy", "torch", "paddle" or "jax". By default what
            `args` holds, or else what a reference function takes, and otherwise "numpy".
        reference_tensors: What a reference function takes: "torch" or "paddle". By default the
            same as `tensors` if that is one of these, and otherwise "torch".
        dtypes: By default, all that the operator defines, or that of `args`.
        checks: Of "forward", "gradient", "layout", "special" and "invalid". By default all, but
            `inputs` leaves out the last, and `args` has only the first two. "promotion",
            "inplace", "tangent" and "second_order" run only if they are named.
        examples: The cases for each dtype and check. By default 200, or 50 for an integer type
            and for invalid calls. Large `args` or `inputs` get fewer, and so does a function.
        seed: The same seed gives the same cases.
        where: Gets every parameter by name, and says whether `fn` supports the call.
        vjp: `vjp(upstream, *args, **kwargs)`, with the arguments of `fn`. Returns a dict of
            gradients by parameter name, or a tuple in the order of the parameters.
        accumulate: The format that `fn` sums and computes in: "float32", …, or "own" for the
            type of the data. By default that is the data's type, but half types must be summed in
            float32. With "tf32", only the operands of matrix products are cut to 10 bits.
        flush_subnormals: `fn` may take subnormal inputs, intermediates and results for zero.
        fast_math: `fn` may use CUDA's approximate exp, log, division, roots and tanh.
        mutates: The arguments that `fn` may overwrite, by name or position, and "upstream" if its
            backward pass may overwrite the gradient of the output.
        known: A ledger file, or several, whose entries excuse findings that you have accepted.
        out: A folder for report.html, and for each finding's script and draft of a ledger entry.
        isolate: Run `fn` in a worker, which survives a crash. False keeps it here, for a debugger.
        device: Where torch's or Paddle's tensors are put: "cuda", "gpu:1", …. By default
            where those of `args` are, and otherwise on the CPU.
    """
    __tracebackhide__ = True
    setup = prepared(
        op,
        fn,
        args=args,
        inputs=inputs,
        dims=dims,
        tensors=tensors,
        reference_tensors=reference_tensors,
        dtypes=dtypes,
        checks=checks,
        examples=examples,
        seed=seed,
        where=where,
        vjp=vjp,
        accumulate=accumulate,
        flush_subnormals=flush_subnormals,
        fast_math=fast_math,
        mutates=mutates,
        isolate=isolate,
        device=device,
    )
    try:
        with setup as (domain, backend, selection):
            outcome = run_check(domain, backend, selection, known, out)
    except (UsageError, Untraceable) as error:
        # Drop the engine's stack frames, which would bury the message.
        raise UsageError(str(error)) from None
    not_run: Counter[str] = Counter()
    for cell in outcome.cells:
        not_run += Counter(cell.unsupported) + Counter(cell.skipped)
    ordered = sorted(outcome.findings, key=lambda finding: CHECKS.index(finding.check))
    findings = [public_finding(finding, domain) for finding in ordered]
    cases = sum(cell.cases for cell in outcome.cells)
    return CheckResult(
        domain.op.name,
        cases,
        [finding for finding in findings if finding.entry is None],
        dict(not_run),
        outcome.shortfalls,
        resolution=resolution.by_dtype(outcome.cells),
        gradient_resolution=resolution.by_dtype(outcome.cells, ["gradient"]),
        sampled=sampling.judged_share(outcome.cells),
        known=[finding for finding in findings if finding.entry is not None],
        fixed=[d.id for d in outcome.defects if d.state == "fixed" and not d.remains],
    )


def assert_conforms(op: Definition, fn: Callable[..., Any], **options: Any) -> CheckResult:
    """Run `check`, and raise `AssertionError` on a finding or if too little was judged."""
    __tracebackhide__ = True
    result = check(op, fn, **options)
    if not result.ok:
        raise AssertionError(str(result))
    return result


def public_finding(finding: results.FindingRecord, domain: Domain) -> Finding:
    case = with_views(load_case(finding.stored))
    op, message = domain.op, described(finding, traced=True)
    args = {n: v for n, v in op.complete(case.args).items() if n not in domain.scope.pinned}
    format = finding.explanation.narrower
    # Ten bits in every step are more than accumulate="tf32" excuses.
    if format and format != "tf32" and not finding.explanation.declarations:
        named = OWN if format == finding.dtype else format
        message += f'\n  If `fn` is meant to compute in {format}, pass accumulate="{named}".'
    return Finding(
        op=finding.op,
        dtype=finding.dtype,
        dtypes=finding.dtypes,
        check=finding.check,
        kind=finding.kind,
        message=message,
        args=op.original.spelt(args) if isinstance(op, ProgramSpec) else args,
        upstream=case.upstream,
        repro=script(finding),
        entry=finding.defect,
    )
