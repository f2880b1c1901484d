from drawing import drawn
from msgspec.structs import replace

from opdiff.cases import catalogue
from opdiff.engine.backends.kernels import Kernel
from opdiff.engine.causes.duplicates import one_for_each_cause
from opdiff.engine.causes.findings import basic_finding
from opdiff.engine.features import features, satisfies
from opdiff.engine.problems import Problem


def finding(name, kind="value", message="wrong", **trigger):
    op, trigger = catalogue.load(name), {n: tuple(v.split("|")) for n, v in trigger.items()}
    cases = drawn(name, "forward", "float32", 60)
    small = (c for c in cases if c.elements < 500 and "size" not in c.tensors)
    case = next(c for c in small if satisfies(features(op, c), trigger))
    target = Kernel(print, None, "torch", None, None)
    return basic_finding(op, "torch", target, case, Problem(kind, "out", message), trigger=trigger)


def merged(*findings):
    return one_for_each_cause(findings, catalogue.load)


def test_operators_that_share_a_kernel_share_a_finding():
    first, second = (finding(name, src="larger") for name in ("scatter", "scatter_add"))
    (whole,) = merged(first, second)
    assert (whole.op, whole.also, whole.failures) == ("scatter", ("scatter_add",), 2)
    assert len(merged(first, replace(second, backend="paddle"))) == 2
    assert len(merged(first, replace(second, confirmed=False))) == 2


def test_unrelated_operators_and_triggers_stay_apart():
    assert len(merged(finding("scatter", src="larger"), finding("scatter_add", rank="2"))) == 2
    assert len(merged(finding("scatter"), finding("scatter_add"))) == 2
    aligned = (finding(name, align_corners="true") for name in ("grid_sample", "affine_grid"))
    assert len(merged(*aligned)) == 2
    assert len(merged(finding("gather", rank="2"), finding("gather", axis="last"))) == 2


def test_one_error_with_other_numbers_is_one_finding_with_both_triggers():
    first = finding("gather", "error", "expected [2, 3] but got 4", rank="2")
    (whole,) = merged(first, finding("gather", "error", "expected [1] but got 7", rank="3"))
    assert whole.only == "with rank 2; or with rank 3"
    assert whole.conditions == ({"rank": ("2",)}, {"rank": ("3",)})
    assert len(merged(first, finding("gather", "error", "not implemented", rank="3"))) == 2


def test_wrong_types_without_a_trigger_are_merged_only_in_a_graph_mode():
    both = [replace(finding("gather", "dtype"), only=None) for _ in range(2)]
    assert len(merged(*both)) == 2
    assert len(merged(*(replace(each, backend="torch+compile") for each in both))) == 1
