"""A script that shows one finding with nothing but NumPy and the framework.

It exits 1 while the fault is there, and 0 once it is fixed.
"""

import cmath
import re
from collections.abc import Iterator
from dataclasses import replace
from textwrap import indent, wrap

import numpy as np

from ..adapters.adapter import Dialect
from ..adapters.devices import STRAY_ACCESS
from ..adapters.memory import DEVICE_BLOCKS, DEVICE_JUNK, JUNK, M_PERTURB
from ..adapters.native import FLOAT8S, UPDATED, named_results
from ..adapters.registry import ADAPTERS, DIALECTS, switches_for
from ..adapters.wire import AS_BITS, Tensor
from ..engine.case import UPSTREAM, Case
from ..engine.files.stored import load_case
from ..engine.judge import element_name
from ..engine.layouts import (
    as_tensor,
    laid_out,
    passed_layouts,
    placed,
    sent_tensors,
    shared_memory,
)
from ..engine.outputs import is_forward, label
from ..engine.problems import Answer, Pooled, Problem
from ..engine.results import CallSource, FindingRecord
from ..reference.arguments import Array
from .array_source import array_source
from .diagnosis import INTERMITTENT
from .supervisor import needs_child, supervised
from .text import headline

RANDOM_CALLS = 500


def script(finding: FindingRecord, version: str = "") -> str:
    case, call = load_case(finding.stored), finding.call
    case = replace(case, layouts=passed_layouts(case, call.mutates))
    dialect = DIALECTS[call.framework]
    switches = switches_for(call.framework, call.device)
    setup = [call.preamble, *(f"{path} = {value}" for path, value in switches.attributes.items())]
    if call.device != "cpu":
        setup.append(dialect.device.format(device=call.device))
    if case.threads > 1:
        setup.append(dialect.threads.format(threads=case.threads))
    if case.dirty:
        call_it = f"ctypes.CDLL(None).mallopt({M_PERTURB}, {JUNK})"
        setup.append(f"{call_it}  # glibc fills newly allocated memory with junk")
    if case.dirty and call.device != "cpu":
        junk = {"junk": DEVICE_JUNK, "blocks": DEVICE_BLOCKS, "kind": call.device_kind}
        setup.append(f"{dialect.dirty_device.format(**junk)}  # and so does the device")
    setup += overlap_lines(case, dialect)
    for name, x in case.tensors.items():
        if not (case.overlap and name in (case.overlap[0], case.written[0])):
            setup += tensor_lines(name, x, case.layouts.get(name), dialect)
    setup += held_lines(call)
    if not call.vjp_source:
        setup += [dialect.track.format(name=name) for name in case.wrt]
    body = (
        "\n".join(filter(None, setup)) + "\n\n" + "\n".join(verdict_lines(finding, case, dialect))
    )

    used = {name for name in ("base64", "ctypes", "pickle", "zlib") if f"{name}." in body}
    used |= {"re"} if "re.search(" in body else set()
    standard = ["os"] * bool(switches.environment) + sorted({"sys", *used})
    libraries = ["import ml_dtypes"] * ("ml_dtypes." in body) + ["import numpy as np"]
    parts = [
        "\n".join(f"import {module}" for module in standard),
        "\n".join(f'os.environ["{k}"] = "{v}"' for k, v in switches.environment.items()),
        "\n".join([*libraries, *dialect.imports]),
        body,
    ]
    program = "\n\n".join(filter(None, parts)) + "\n"
    about = [headline(finding, version), finding.message, *[INTERMITTENT] * finding.intermittent]
    heading = comment(*about, "Exits 1 while the fault is there.")
    return f"{heading}\n\n{supervised(program, finding) if needs_child(finding) else program}"


def held_lines(call: CallSource) -> Iterator[str]:
    """Give the kernel's own parameters the case's values, and their names."""
    if call.held:
        yield "from opdiff.adapters.parameters import reachable_tensors"
        yield f"held = reachable_tensors({call.framework!r}, kernel)"
    for name, path in call.held.items():
        yield f"held[{path!r}].data, {name} = {name}, held[{path!r}]"


def comment(*texts: str) -> str:
    """Return the texts as comment lines, in a way that none of them can become code."""
    printable = ("".join(c if c.isprintable() else " " for c in text) for text in texts)
    # Python would read "coding:" in a leading comment as the file's encoding.
    safe = (re.sub(r"coding([:=])", r"coding \1", text) for text in printable)
    return "\n".join(f"# {line}" for text in safe for line in wrap(text, 98))


def tensor_lines(name: str, x: Array, layout: str | None, dialect: Dialect) -> list[str]:
    def made(array: Array) -> str:
        # A cast to float8 may saturate, and so cannot make an infinity or NaN.
        as_bits = (dtype := x.dtype.name) in FLOAT8S and not np.isfinite(x).all()
        text = dialect.tensor.format(array=array_source(array.view("uint8") if as_bits else array))
        convert = dialect.from_bits if as_bits else dialect.cast
        return convert.format(tensor=text, dtype=dtype) if dtype in AS_BITS else text

    sent = as_tensor(x, layout)
    if layout is None or sent.strides is None:
        return [f"{name} = {made(x)}"]
    view = view_source(f"{name}_storage", sent, dialect)
    return [f"{name}_storage = {made(laid_out(x, layout)[0])}", f"{name} = {view}  # {layout}"]


def view_source(storage: str, view: Tensor, dialect: Dialect) -> str:
    strides, size = list(view.strides or ()), view.data.itemsize
    return dialect.view.format(
        tensor=storage,
        shape=list(view.shape),
        strides=strides,
        offset=view.offset,
        strides_bytes=[stride * size for stride in strides],
        offset_bytes=view.offset * size,
    )


def overlap_lines(case: Case, dialect: Dialect) -> Iterator[str]:
    """Make the tensor that the call writes to, and the input that lies in the same memory."""
    if memory := case.overlap and shared_memory(case):
        storage = f"{case.written[0]}_storage"
        yield from tensor_lines(storage, memory[0], None, dialect)
        for name, view in memory[1].items():
            yield f"{name} = {view_source(storage, placed(memory[0], view), dialect)}"


def verdict_lines(finding: FindingRecord, case: Case, dialect: Dialect) -> Iterator[str]:
    problem = finding.problem

    def read(name: str) -> str:
        return f"to_numpy({name})"

    if case.broken is None and problem.kind in ("mutated", "dtype", "value"):
        yield from reader_lines(dialect)
    calls = "\n".join(call_lines(finding, case, dialect))
    if (problem.residual or finding.call.random) and finding.call.mutates:
        calls += "\n" + "\n".join(restoring_lines(finding, case, dialect))
    if finding.call.device != "cpu":
        calls += "\n" + dialect.synchronize.format(kind=finding.call.device_kind)
    if case.broken is not None:
        yield f"try:\n{indent(calls, '    ')}\nexcept Exception as error:"
        if finding.call.device != "cpu":
            yield f"    if re.search({STRAY_ACCESS.pattern!r}, str(error)):\n        raise"
        yield '    print("refused, as it should be:", error)\nelse:'
        yield '    sys.exit("the invalid call was accepted")'
    elif problem.kind == "mutated":
        strided = sent_tensors(case, ())[problem.output].strides is not None
        memory = read(f"{problem.output}_storage" if strided else problem.output)
        if strided and problem.output in finding.call.mutates:
            yield from places_lines(case, problem.output)
            memory = f"np.delete({memory}, places.ravel().astype(int))"
        yield f"before = {memory}.copy()\n{calls}\nafter = {memory}"
        yield 'print("before", before, "after", after)'
        yield "sys.exit(0 if before.tobytes() == after.tobytes() else 1)"
    elif problem.kind == "shape":
        yield f"{calls}\ngot = tuple({label(problem.output)}.shape)"
        yield f'print("got shape", got, "expected {problem.shape}")'
        yield f"sys.exit(0 if got == {problem.shape} else 1)"
    elif problem.kind == "dtype":
        name = label(problem.output)
        yield f'{calls}\ngot = str(getattr({name}, "dtype", None))'
        yield f'print("got", type({name}).__name__, "of", got, "expected {problem.dtype}")'
        yield f"if not {dialect.is_tensor.format(tensor=name)}:\n    sys.exit(1)"
        yield f"{read(name)}  # It must be readable."
        yield f'sys.exit(0 if got.rpartition(".")[2] == "{problem.dtype}" else 1)'
    elif residual := problem.residual:
        given = [f"{read(name)} + np.float64(0)" for name in residual.parameters]
        given += [f"{name}={value!r}" for name, value in residual.constants]
        got = f"{residual.function}({', '.join(given)})[{problem.elements[0].index}].item()"
        yield f"Array = np.ndarray\n\n\n{residual.source}\n"
        yield from value_lines(problem, f"{calls}\ngot = {got}", finding.call)
    elif pooled := problem.pooled:
        yield calls
        yield from pooled_lines(pooled, read(label(problem.output)))
    elif problem.kind == "value":
        terms = (
            f"{read(label(e.output))}[{str(e.index)[1:-1].rstrip(',') or '()'}].item()"
            for e in problem.elements
        )
        yield from value_lines(problem, f"{calls}\ngot = {' + '.join(terms)}", finding.call)
    else:
        yield calls
        yield 'print("the call went through")'


def places_lines(case: Case, name: str) -> Iterator[str]:
    """Yield source for the places of a view's elements in its storage."""
    view = sent_tensors(case, ())[name]
    yield f"# The kernel may overwrite `{name}`, but not the memory around it."
    yield f"places = {view.offset} + np.tensordot({view.strides}, np.indices({view.shape}), 1)"


def restoring_lines(finding: FindingRecord, case: Case, dialect: Dialect) -> Iterator[str]:
    """Make the arguments again that the kernel may have overwritten."""
    for name in (name for name in finding.call.mutates if name not in case.upstreams):
        yield from tensor_lines(name, case.tensors[name], case.layouts.get(name), dialect)
        if name in case.wrt and not finding.call.vjp_source:
            yield dialect.track.format(name=name)


def reader_lines(dialect: Dialect) -> Iterator[str]:
    """Define `to_numpy`, which widens the types that NumPy lacks, and leaves any other as it is."""
    yield "def to_numpy(x):"
    yield f"    if str(x.dtype).endswith({tuple(AS_BITS)}):"
    yield f"        x = {dialect.to_float32.format(tensor='x')}"
    yield f"    return {dialect.to_numpy.format(tensor='x')}\n"


def call_lines(finding: FindingRecord, case: Case, dialect: Dialect) -> Iterator[str]:
    call = finding.call
    mode = ADAPTERS[call.framework].modes[call.mode] if call.mode else None
    every = ", ".join(name for name in case.tensors if name not in case.upstreams)
    wrt = () if call.vjp_source else case.wrt
    places = call.form.differentiated if call.form else range(len(case.upstreams))
    if mode:
        yield mode.script.format(inputs=every, source=call.source, dynamic=case.dynamic)
    elif wrt and dialect.tracked_call:
        names = {"inputs": ", ".join(wrt), "places": list(places)}
        yield dialect.tracked_call.format(source=call.source, **names)
    elif written := [name for name in wrt if name in call.mutates]:
        copies = ", ".join(dialect.writable.format(tensor=name) for name in written)
        yield "# Autograd allows no write to a leaf, so the kernel gets aliases that are none."
        yield f"out = (lambda {', '.join(written)}: {call.source})({copies})"
    else:
        yield f"out = {call.source}"
    for name, view in sent_tensors(case, ()).items() if case.written else ():
        if finding.problem.output == UPDATED + name and view.strides is not None:
            yield f"{name} = {view_source(f'{name}_storage', view, dialect)}  # its memory now"
    if call.form and not case.moved:
        yield from flattening_lines(call)
    if call.length:
        yield 'assert isinstance(out, (tuple, list)), "expected a tuple"'
        results: dict[str, None] = named_results((None,) * call.length)
        only = "[x for x in out if x is not None]" if call.length == 1 else "out"
        yield f"[{', '.join(results)}] = {only}"
    # The backward pass of a kernel that works in place may overwrite its result.
    only_forward = call.mutates and finding.kind == "value" and is_forward(finding.problem.output)
    if case.upstream is None or only_forward:
        return
    if not call.vjp_source:
        template = (mode and mode.gradients) or dialect.gradients
        count, again = len(case.upstreams), f"call({every})"
        outputs = ", ".join(f"out_{i}" if i else "out" for i in places)
        upstreams = ", ".join(case.upstreams)
        if call.form and count > 1 and dialect.is_attached:
            test = dialect.is_attached.format(tensor="y")
            yield f"attached = [(y, g) for y, g in zip([{outputs}], [{upstreams}]) if {test}]"
            outputs, upstreams = "y for y, g in attached", "g for y, g in attached"
        gradients = template.format(
            inputs=", ".join(case.wrt),
            every=every,
            outputs=outputs,
            outputs_again=f"list({again})[:{count}]" if call.length else f"[{again}]",
            upstreams=upstreams,
        )
        yield f"[{', '.join(map(label, case.wrt))}] = {gradients}"
        return
    if isinstance(case.upstream, tuple):
        yield f"{UPSTREAM} = {', '.join(case.upstreams)}"
    yield from restoring_lines(finding, case, dialect)
    yield f"grads = {call.vjp_source}"
    yield "def flat(x):"
    yield "    return sum(map(flat, x), []) if isinstance(x, (tuple, list)) else [x]"
    yield "if not isinstance(grads, dict):"
    yield f"    grads = dict(zip({list(call.differentiable)}, flat(grads)))"
    for name in case.wrt:
        # The gradients of a list of tensors may come as a list.
        argument, _, place = name.rpartition("_")
        item = f'grads["{argument}"][{place}] if "{argument}" in grads else '
        yield f'{label(name)} = {item * (name not in case.args)}grads.get("{name}")'


def flattening_lines(call: CallSource) -> Iterator[str]:
    """Make `out` a flat list, where the reference returns several tensors or none."""
    assert call.form is not None
    if keys := list(call.form.keys):
        yield f"out = [out[key] for key in {keys}] if isinstance(out, dict) else out"
    if call.length:
        yield "def flat(x):"
        yield "    x = list(x.values()) if isinstance(x, dict) else [] if x is None else x"
        yield "    return sum(map(flat, x), []) if isinstance(x, (tuple, list)) else [x]"
        yield "out = flat(out) if isinstance(out, (tuple, list, dict)) else out"


def value_lines(problem: Problem, calls: str, call: CallSource) -> Iterator[str]:
    """Yield `calls`, which set `got`, and the test of that value."""
    closely = problem.statistical or call.form is not None
    right = " or ".join(condition(answer, closely) for answer in problem.answers)
    if call.random:
        yield f"for _ in range({RANDOM_CALLS}):  # The call is random, so it may not always fail."
        calls = indent(f"{calls}\nif not ({right}):\n    break", "    ")
    yield calls
    where = "the residual" if problem.residual else " + ".join(map(element_name, problem.elements))
    expected = " or ".join(answer.in_words() for answer in problem.answers)
    yield f'print("{where} =", got, {f"expected {expected}".replace("±", "+-")!r})'
    yield f"sys.exit(0 if {right} else 1)"


def pooled_lines(pooled: Pooled, array: str) -> Iterator[str]:
    yield f"places = {array_source(np.array(pooled.places))}"
    yield f"right = {array_source(np.array(pooled.values))}"
    mean = pooled.statistic == "mean"
    scales = "right" if mean else array_source(np.array(pooled.scales))
    yield f"errors = ({array}.ravel()[places] - right) / {scales}"
    yield f"got = {'errors.mean()' if mean else 'np.sqrt(np.mean(errors**2))'}"
    what = "mean relative error" if mean else "rms error, as a multiple of the expected one"
    yield f'print("{what}:", got, "allowed: {pooled.limit:.3g}")'
    yield f"sys.exit(0 if abs(got) <= {pooled.limit!r} else 1)"


def condition(answer: Answer, closely: bool) -> str:
    """Return the test of one answer. With `closely`, its bound is not rounded up."""
    if "j" in answer.value and (answer.signed or not cmath.isfinite(answer.number)):
        parts = {"got.real": answer.number.real, "got.imag": answer.number.imag}
        tests = (
            condition(Answer.of(x, answer.bound, keeps_sign=answer.signed), closely)
            .replace("in (got.real, got.imag)", "== got")
            .replace("got", part)
            for part, x in parts.items()
        )
        return f"({' and '.join(tests)})"
    if cmath.isnan(answer.number):
        return "np.isnan(got)"
    if cmath.isinf(answer.number):
        return f"{'-' * ('-inf' in answer.value)}np.inf in (got.real, got.imag)"
    if answer.bound:
        bound = repr(answer.bound) if closely else f"{answer.bound * 1.01:.3g}"
        return f"abs(got - {answer.value}) <= {bound}".replace("- -", "+ ")
    if answer.signed:
        return "(got == 0 and np.signbit(got))"
    return f"got == {answer.value}"
