"""Checking that a case from a file is a proper case of its operator."""

from typing import Any

import numpy as np

from .case import Case, numpy_dtype
from .checks import CHECK
from .errors import UsageError, unknown
from .forms import FORMS
from .forms.form import Form
from .spec import OpSpec


def validate(op: OpSpec, case: Case) -> None:
    """Raise `UsageError` unless the case fits the operator."""
    for name in case.args.keys() - op.parameters.keys():
        raise unknown(f"parameter of {op.name}", name, op.parameters)
    if missing := [name for name in op.required if name not in case.args]:
        raise UsageError(f"the case lacks the argument {missing[0]}")
    if case.dtype not in (*op.dtypes, *op.other_dtypes):
        raise UsageError(f"{op.name} is not defined for {case.dtype}")
    if (case.check == "invalid") != (case.broken is not None):
        raise UsageError('`broken` goes with check = "invalid", and only with it')
    if case.form not in (CHECK[case.check].forms or [None]):
        forms = " or ".join(map(repr, dict.fromkeys(CHECK[case.check].forms))) or "left out"
        raise UsageError(f'with check = "{case.check}", `form` must be {forms}')
    if case.form:
        validate_form(op, case, FORMS[case.form])
        return
    if case.extras or case.overlap:
        raise UsageError("`extras` and `overlap` go with a `form`")
    tensors, first = case.data_of(op.differentiable), next(iter(op.parameters))
    leading = (
        case.tensors_of([first])
        or isinstance(case.args[first], int | float)
        or first not in op.params
    )
    typed = all(
        case.tensors[n].dtype.name in op.dtypes_allowed(case.argument_of(n), case.dtype)
        for n in tensors
    )
    if not op.traced and not (
        typed and (case.broken or (leading and case.tensors) or not op.takes_tensors)
    ):
        raise UsageError(f"the case's data must be arrays of {case.dtype}")
    if odd := [n for n, v in case.args.items() if overflows(v)]:
        raise UsageError(f"{odd[0]} holds an integer past 64 bits")
    if set(case.wrt) - set(tensors) or case.layouts.keys() - case.tensors.keys():
        raise UsageError("`wrt` or `layouts` names what is no tensor of the case")
    refusal = op.refusal(case.args)
    if (refusal is None) != (case.broken is None):
        raise UsageError(
            f"the case is invalid: {refusal}" if refusal else "the case is not invalid"
        )
    if refusal is None and not op.takes_tensors and (made := op.dtype_of(case.args)) != case.dtype:
        raise UsageError(f"the call makes {made}, but the case's dtype is {case.dtype}")
    if (case.upstream is None) == bool(case.wrt) or (case.check == "gradient" and not case.wrt):
        raise UsageError("a gradient needs both `upstream` and `wrt`")
    if case.upstream is not None and refusal is None:
        fitting = op.with_upstream(case, lambda shape, dtype: np.empty(shape, numpy_dtype(dtype)))
        given, wanted = (
            ", and ".join(f"{x.dtype} of the output's shape, {x.shape}" for x in xs.values())
            for xs in (case.upstreams, fitting.upstreams)
        )
        if given != wanted or type(case.upstream) is not type(fitting.upstream):
            raise UsageError(f"upstream must be {wanted or 'left out'}")


def validate_form(op: OpSpec, case: Case, form: Form) -> None:
    with np.errstate(all="ignore"):
        whole = None if any(map(overflows, case.args.values())) else form.fitted(op, case)
    if whole is None or case.upstream is not None or case.wrt:
        why = op.refusal(case.args) or "docs/formats.md says what that form needs"
        raise UsageError(f"the case is no call of the form {case.form}: {why}")
    given, wanted = (
        ", ".join(f"{name} ({x.dtype} {list(x.shape)})" for name, x in each.extras.items())
        for each in (case, whole)
    )
    if given != wanted:
        raise UsageError(f"`extras` must be {wanted or 'left out'}")
    if case.layouts.keys() - case.tensors.keys():
        raise UsageError("`layouts` names what is no tensor of the case")
    if any(
        case.tensors[n].tobytes() != whole.tensors[n].tobytes()
        for n in case.written
        if n in case.args
    ):
        raise UsageError("tensors that overlap must agree on the elements that they share")
    validate(op, form.plain(op, case))


def overflows(value: Any) -> bool:
    if isinstance(value, slice):
        return overflows([value.start, value.stop, value.step])
    if isinstance(value, list | tuple):
        return any(map(overflows, value))
    return isinstance(value, int) and not -(2**63) <= value < 2**63
