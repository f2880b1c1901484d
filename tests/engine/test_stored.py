import json
from pathlib import Path

import pytest
from drawing import OPS, drawn

from opdiff.cases import catalogue
from opdiff.engine.checks import checks_of
from opdiff.engine.errors import UsageError
from opdiff.engine.files.stored import dump_case, load_case
from opdiff.engine.validation import validate


def bits(case):
    # NaNs may differ in their payload.
    return {n: (x.dtype, x.shape, x[x == x].tobytes()) for n, x in case.tensors.items()}


@pytest.mark.parametrize("name", OPS)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.rotating
def test_a_case_survives_strict_json_to_the_last_bit(name):
    op = catalogue.load(name)
    for dtype in op.dtypes:
        for check in {"layout", "special", "invalid"} & set(checks_of(op, dtype)):
            for case in drawn(
                name, check, dtype, 6 if name == "scatter" else 1, small=name != "scatter"
            ):
                again = load_case(json.loads(json.dumps(dump_case(case), allow_nan=False)))
                assert bits(again) == bits(case)
                assert dump_case(again) == dump_case(case)
                assert list(map(type, again.args.values())) == list(map(type, case.args.values()))


def test_a_case_of_format_1_opens():
    case = load_case(json.loads((Path(__file__).parents[1] / "data/case-1.json").read_text()))
    validate(catalogue.load(case.op), case)
    assert case.args["stride"] == (1, 2)
    assert case.args["input"].sum() == 130
    assert str(case.args["weight"].ravel().tolist()) == "[nan, -0.0]"
    assert (case.wrt, case.layouts, case.threads) == (("weight",), {"input": "stepped"}, 2)


def with_input(**array):
    args = {"input": {"dtype": "float32", "shape": [2], "values": [1, 2]} | array}
    return {"schema": 1, "op": "gather", "dtype": "float32", "check": "forward", "args": args}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ([], "must be an object"),
        (with_input() | {"schema": 2}, "format version 2"),
        (with_input() | {"check": "backward"}, "backward"),
        (with_input() | {"layouts": {"input": "steped"}}, "did you mean 'stepped'"),
        (with_input() | {"args": {"size": [[[[[[1]]]]]]}}, "nested"),
        (with_input(values=[1]), "has 1 values"),
        (with_input(values=["one", 2]), "damaged"),
        (with_input(dtype="int8", values=[1, 300]), "damaged"),
        (with_input(dtype="object"), "unknown dtype"),
        (with_input(shape=[2**20, 2**20]), "past the limit"),
        (with_input(zlib="eJxjYA=="), "damaged"),
    ],
)
def test_a_damaged_case_is_refused_with_the_cause(document, cause):
    with pytest.raises(UsageError, match=cause):
        load_case(document)
