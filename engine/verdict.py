"""From a worker's replies to a verdict on the case."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import numpy as np
from msgspec import structs

from ..adapters.messages import NoResult, Reply, Returned, is_kind
from ..adapters.native import INTEGERS, UPDATED
from ..adapters.wire import Tensor, Unread
from ..reference.arguments import Array
from ..reference.bounds.expected import Expected
from ..reference.bounds.precision import Precision
from .backends.backend import as_array
from .case import Case, numpy_dtype
from .forms import FORMS
from .judge import Accuracy, judge_output, judge_residual, judge_total, wrong_shape
from .ledger import Entry
from .oracle import Oracle
from .outputs import BACKWARD, is_forward, label
from .problems import Problem

TOO_WIDE = "every bound is too wide"
REFUSED = "the call is refused in this form"
NO_REFUSAL = "INTERNAL ASSERT FAILED"
"""An error with these words is a fault of torch, as it says itself."""
OTHER_SHAPE = "the output has another allowed shape than the upstream gradient"


@dataclass
class Verdict:
    problems: list[Problem] = field(default_factory=list)
    """The problems that no ledger entry explains."""
    known: list[tuple[Problem, Entry]] = field(default_factory=list)
    accuracy: Accuracy = field(default_factory=Accuracy)
    unsupported: str | None = None
    skipped: str | None = None
    arrays: dict[str, Array] = field(default_factory=dict)
    """What the backend returned."""
    expected: dict[str, Expected] = field(default_factory=dict)
    refused: bool = False
    """Whether it raised on an invalid call, as it should."""
    spoilt_worker: bool = False
    """Whether that refusal left the worker unfit for use, as a device assertion does."""
    no_kernel: bool = False
    """Whether it is unsupported because the framework has no kernel for the dtype."""
    attached: bool | None = None
    """Whether the result was attached to autograd. None if no backward pass told."""
    answered: bool = False
    """Whether a valid call returned something, right or wrong."""
    shares: dict[str, float] = field(default_factory=dict)
    """For each output and gradient that has elements, the share of them that was judged."""
    not_run: list[str] = field(default_factory=list)
    """The parts of the case that were not judged, in words."""
    seconds: float = 0
    """How long it took to make and to judge the call."""

    @property
    def judged(self) -> bool:
        return self.unsupported is None and self.skipped is None

    @property
    def why_not_judged(self) -> str | None:
        return self.unsupported or self.skipped

    @property
    def clean(self) -> bool:
        return not self.problems and not self.known


def judge(
    oracle: Oracle, replies: list[Reply], first_only: bool, p: Precision, backward: Precision
) -> Verdict:
    """Judge both passes. With `first_only`, the backend returns only a tuple's first element."""
    case, replies = oracle.case, [unless_allowed(reply, oracle, p) for reply in replies]
    first = replies[0]
    if is_kind(first, "unsupported", "skipped"):
        return not_run(Verdict(), first)
    if case.broken is not None:
        return judge_refusal(oracle, first)
    if isinstance(first, NoResult):
        return judge_failure(case, first)
    expected = oracle.allowed(Oracle.forward, p)
    updated = [name.removeprefix(UPDATED) for name in expected if name.startswith(UPDATED)]
    # A derivative's call updates the same arguments as the plain one, in which they were judged.
    updated += oracle.op.updated(case) if case.moved else []
    # Of a tensor that a form writes to, the worker reports only a change around it.
    updated = [name for name in updated if name not in case.written]
    verdict = Verdict(call_problems(first, "out", updated), answered=True)
    if case.upstream is not None or not oracle.op.differentiable:
        verdict.not_run += oracle.op.not_run
    dtypes = {name: right_dtype(oracle, name, each, first) for name, each in expected.items()}
    length = None if first_only and not case.moved else oracle.length
    if first.length != length:
        message = f"the result is {form(first.length)}, expected {form(length)}"
        verdict.problems.append(Problem("dtype", "out", message, dtype=dtypes.get("out")))
        return verdict
    given = {name: got for name, got in first.outputs.items() if name in expected}
    judge_outputs(verdict, case, given if oracle.compares else {}, expected, dtypes)

    if len(replies) > 1 and is_kind(replies[1], "error"):
        gradient = next(iter(oracle.backward(backward).values()))
        seen = {n: x for n, x in verdict.arrays.items() if x.shape == expected[n].value.shape}
        if gradient.may_raise and (reason := gradient.given(seen).may_raise):
            replies[1] = NoResult("skipped", reason)
    only_backward_matters = case.check == "gradient" and not verdict.problems
    if len(replies) == 1 or is_kind(replies[1], "unsupported", "skipped"):
        if only_backward_matters:
            not_run(verdict, replies[1] if len(replies) > 1 else NoResult("skipped", OTHER_SHAPE))
    else:
        found = call_problems(second := replies[1], BACKWARD, updated)
        verdict.problems += [problem for problem in found if problem not in verdict.problems]
        if only_backward_matters and not found:
            verdict.accuracy = Accuracy()
        if isinstance(second, Returned):
            verdict.attached = second.attached
            judge_gradients(verdict, oracle, second, backward)
    if verdict.accuracy.not_judged and not verdict.accuracy.judged and not verdict.problems:
        verdict.skipped = TOO_WIDE
    return verdict


def right_dtype(oracle: Oracle, output: str, expected: Expected, reply: Returned) -> str:
    """Return the type that an output must have. Of several, that is the one that it has."""
    if (allowed := oracle.dtypes.get(output)) is None:
        return oracle.op.dtype_for(oracle.case, output, expected.value)
    own = getattr(reply.outputs.get(output), "dtype", "")
    return own if own in allowed else allowed[0]


def judge_failure(case: Case, reply: NoResult) -> Verdict:
    """Judge a valid call that did not return. A framework need not offer every form of it."""
    if reply.kind != "error" or not case.form or case.moved or NO_REFUSAL in reply.text:
        return Verdict(call_problems(reply, "out"))
    if FORMS[case.form].may_refuse(case):
        return Verdict(refused=True)
    return Verdict(unsupported=REFUSED)


def judge_gradients(verdict: Verdict, oracle: Oracle, reply: Returned, p: Precision) -> None:
    op, case, known = oracle.op, oracle.case, len(verdict.problems)
    if not oracle.compares or (op.stops_early and any(x.kind == "value" for x in verdict.problems)):
        return
    given = {n: x for n, x in reply.outputs.items() if x is not None or op.needs_gradient(n)}
    verdict.not_run += [f"`fn` gives no gradient of {n}" for n in reply.outputs if n not in given]
    dtypes = {name: case.tensors[name].dtype.name for name in given}
    judge_outputs(verdict, case, given, oracle.allowed(Oracle.backward, p), dtypes)
    for at, problem in enumerate(verdict.problems[known:], known):
        if problem.kind == "value" and (why := op.why_missing(case, problem.output, reply)):
            verdict.problems[at] = structs.replace(problem, message=f"{problem.message}. {why}")


def unless_allowed(reply: Reply, oracle: Oracle, p: Precision) -> Reply:
    """Turn an error into a skip where a sound kernel may raise, as on a nearly singular matrix."""
    if oracle.case.broken is None and is_kind(reply, "error"):
        reason = next(iter(oracle.forward(p).values())).may_raise
        return NoResult("skipped", reason) if reason else reply
    return reply


def not_run(verdict: Verdict, reply: Reply) -> Verdict:
    assert isinstance(reply, NoResult)
    if reply.kind == "unsupported":
        verdict.unsupported, verdict.no_kernel = reply.text, reply.no_kernel
    else:
        verdict.skipped = reply.text
    return verdict


def form(length: int | None) -> str:
    return "one tensor" if length is None else f"a tuple of {length}" if length else "empty"


def judge_refusal(oracle: Oracle, reply: Reply) -> Verdict:
    if isinstance(reply, NoResult):
        if reply.kind == "error":
            return Verdict(refused=True, spoilt_worker=reply.needs_restart)
        return Verdict(call_problems(reply, "out"))
    message = f"accepted an invalid call: {oracle.op.refusal(oracle.case.args)}"
    out = reply.outputs.get("out")
    arrays = {"out": as_array(out)} if isinstance(out, Tensor) else {}
    return Verdict([Problem("accepted", "out", message)], arrays=arrays)


def call_problems(reply: Reply, stage: str, updated: Collection[str] = ()) -> list[Problem]:
    """Return what went wrong in a pass, apart from its outputs."""
    if isinstance(reply, Returned):
        changed = (name for name in reply.mutated if name not in updated)
        return [Problem("mutated", name, f"`{name}` was changed") for name in changed]
    subject = "the call" if stage == "out" else "the backward pass"
    if reply.kind == "crash":
        return [Problem("crash", stage, f"{subject} killed its process: {reply.text}")]
    if reply.kind == "hang":
        return [Problem("hang", stage, f"{subject} did not return in time")]
    return [Problem("error", stage, f"{subject} raised {gist(reply.text)}")]


def gist(error: str) -> str:
    """Shorten an error to one line. Paddle puts a native stack trace before its summary."""
    name, _, text = error.partition(": ")
    text = " ".join(text.rpartition("Error Message Summary:")[2].strip("-\n ").split())
    return f"{name}: {text[:400]}{'…' * (len(text) > 400)}" if text else name.rstrip(":")


def judge_outputs(
    verdict: Verdict,
    case: Case,
    outputs: Mapping[str, Tensor | Unread | None],
    expected: Mapping[str, Expected],
    dtypes: Mapping[str, str],
) -> None:
    arrays: dict[str, Array] = {}
    for name, got in outputs.items():
        if got is None and not is_forward(name):
            # Autograd gives no gradient for an input that the output does not depend on.
            arrays[name] = np.zeros(expected[name].value.shape, numpy_dtype(dtypes[name]))
        elif isinstance(got, Tensor):
            arrays[name] = as_array(got)
        elif got and got.shape is not None and got.shape != expected[name].value.shape:
            verdict.problems.append(wrong_shape(name, got.shape, expected[name]))
        else:
            message = f"{label(name)} is {got and got.what}, expected a {dtypes[name]} tensor"
            verdict.problems.append(Problem("dtype", name, message, dtype=dtypes[name]))
    verdict.arrays |= arrays
    verdict.expected |= expected
    shaped = {n: x for n, x in verdict.arrays.items() if x.shape == verdict.expected[n].value.shape}
    expected = {n: each.given(shaped) if n in shaped else each for n, each in expected.items()}
    verdict.expected |= expected
    for name, got_array in arrays.items():
        problems, accuracy = judge_output(name, got_array, dtypes[name], expected[name])
        verdict.problems += problems
        if expected[name].residuals:
            # The residuals say whether such an output could be judged.
            accuracy.not_judged = 0
        verdict.accuracy.add(accuracy)
        if elements := accuracy.judged + accuracy.not_judged:
            verdict.shares[name] = accuracy.judged / elements
    # Integers of another width still hold the right numbers.
    wrong = (x for x in verdict.problems if x.kind != "dtype" or x.dtype not in INTEGERS)
    if any(problem.output in outputs for problem in wrong):
        return
    named = {
        **case.tensors,
        **{n if is_forward(n) else label(n): x for n, x in verdict.arrays.items()},
    }
    for name in arrays:
        for residual in expected[name].residuals:
            problem, accuracy = judge_residual(name, residual, named)
            verdict.accuracy.add(accuracy)
            if problem:
                verdict.problems.append(problem)
                break
        if (total := expected[name].total) and (problem := judge_total(arrays, total)):
            verdict.problems.append(problem)
            return
