"""Paddle call lines: their syntax, their meaning, and the cases that are made of them."""

import tracemalloc

import numpy as np
import pytest
from call_files import Valued, evaluated, index, read, reasons, tensor
from command import opdiff, results_in
from hypothesis import given, settings
from hypothesis import strategies as st

from opdiff._record import parameters_of
from opdiff.adapters.call_meta import TensorMeta
from opdiff.adapters.execute import resolve
from opdiff.adapters.paddle.readers import call_readers
from opdiff.cases import catalogue
from opdiff.engine.backends.frameworks import open_backends
from opdiff.engine.backends.specs import BackendSpec
from opdiff.engine.calls.run import run_calls
from opdiff.engine.selection import Selection

F = "paddle.nn.functional"
IMAGE, GRID = tensor(1, 2, 5, 6), tensor(1, 3, 4, 2)
SAMPLE = f'{F}.grid_sample({IMAGE}, {GRID}, mode="nearest", align_corners=False, )'
RESIZE = f'{F}.interpolate({IMAGE}, size=list[3,4,], mode="bilinear", data_format="NHWC", )'
LINES = f"{SAMPLE}\n{RESIZE}\n"


@pytest.fixture
def file(tmp_path):
    return tmp_path / "calls.txt"


@pytest.mark.parametrize(
    "content",
    [
        LINES.replace("\n", "\r\n"),
        LINES.encode("utf-8-sig"),
        LINES.encode("utf-16"),
        LINES.upper(),
        LINES.lower(),
        LINES.replace(",", " , ").replace("(", " ( ").replace("\n", " \t\n\n  "),
        "# Two calls.\n" + LINES.replace(", )", ")").replace("list[3,4,]", "[3, 4]").rstrip(),
        LINES.replace("[1, 2, 5, 6]", "paddle.Size([1, 2, 5, 6])") * 2,
    ],
)
def test_lines_as_people_save_them_read_like_clean_ones(file, content):
    calls, parsed = read(file, content)
    assert not parsed.left_out and not parsed.errors
    assert [call.text for call in calls] == [
        'grid_sample(input=float32[1, 2, 5, 6], grid=float32[1, 3, 4, 2], mode="nearest")',
        'interpolate(input=float32[1, 2, 5, 6], size=[3, 4], mode="bilinear", '
        'align_corners=False, data_format="NHWC")',
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (f"paddle.vander({IMAGE}, )", "paddle.vander is not in the catalogue"),
        (f"paddle.Tensor.__getitem__({IMAGE}, slice(None,0.5), )", "one to three integers"),
        (f"paddle.sparse.nn.functional.conv2d({IMAGE}, )", "not in the catalogue"),
        (f'{F}.max_pool2d({IMAGE}, 2, 1, "SAME", )', 'uneven "SAME" padding'),
        (f'paddle.einsum("i->ii", {tensor(2)}, )', "output has no counterpart"),
        ("import os", "not a call of Paddle"),
        (SAMPLE[:-9], "cannot be parsed"),
        (SAMPLE + "(1)", "more than a single call"),
        (f"{F}.one_hot({index(2)}, range(1), )", "takes no range"),
        (f"{F}.one_hot({index(2)}, 1 + 1, )", "not a plain value"),
        (f"{F}.one_hot({index(2)}, {index(1)}, )", "its value is not known"),
        (f"{F}.one_hot({index(2)}, classes=3, )", "classes is no parameter"),
        (f"{F}.one_hot({index(2)}, 3, x=1, )", "x is given twice"),
        (f"{F}.one_hot({index(2)}, {2**70}, )", "past 64 bits"),
        (f"{F}.one_hot({index(-2)}, 3, )", "no proper shape"),
        (f"{F}.one_hot(Tensor(2), 3, )", "a tensor must be written"),
        (f"{F}.one_hot({'list[' * 50}1{']' * 50}, )", "nested more than"),
        (f"{F}.one_hot({'-' * 5000}1, )", "nested more than"),
        (f"{F}.one_hot({' ' * 10_000})", "longer than"),
        (f"{F}.unfold({tensor(1, 1, 2, 2, dtype='complex32')}, 1, )", "no dtype complex32"),
        (f"{F}.unfold({IMAGE}, list[], )", "kernel_size must have 2 values"),
        (f"{F}.unfold({IMAGE}, )", "it lacks kernel_size"),
        (f"{F}.conv2d({IMAGE}, {tensor(1, 3, 1, 1)}, )", "input has 2 channels"),
        (f"{F}.interpolate({IMAGE}, scale_factor=-math.inf, )", "positive and finite"),
        (f"paddle.take_along_axis({tensor(2, 3)}, {index(2, 2)}, 0, )", "cannot be broadcast"),
    ],
)
def test_a_line_of_no_use_is_listed_with_its_number_and_the_rest_are_read(file, line, reason):
    calls, parsed = read(file, f"{SAMPLE}\n\n{line}\n{RESIZE}\n{line}")
    assert [call.line.numbers for call in calls] == [[1], [4]]
    assert list(reasons(parsed)) == [3, 5]
    assert reason in reasons(parsed)[3]


def test_nothing_in_a_line_is_run(file, tmp_path):
    mark = tmp_path / "mark"
    _, parsed = read(file, f"{F}.one_hot({index(2)}, open({str(mark)!r}, 'w'), )")
    assert "takes no open" in reasons(parsed)[1]
    assert not mark.exists()


@pytest.mark.parametrize(
    "line",
    [
        f"{F}.one_hot({index(10**6, 10**6)}, 3, )",
        f"{F}.one_hot({index(4)}, {10**12}, )",
        f"{F}.interpolate({IMAGE}, scale_factor=1e5, )",
        f"{F}.conv2d({IMAGE}, {tensor(1, 2, 1, 1)}, padding={10**5}, stride={10**5}, )",
        f"{F}.affine_grid({tensor(1, 2, 3)}, list[1,1,{10**5},{10**5},], )",
        f"{F}.unfold({tensor(1, 1, 2000, 2000)}, 1000, )",
        f"paddle.take_along_axis({tensor(10**5, 1, 1)}, {index(1, 10**5, 1)}, 2, )",
    ],
)
def test_a_call_that_is_too_large_is_skipped_before_anything_is_allocated(file, line):
    read(file, LINES)
    tracemalloc.start()
    calls, parsed = read(file, line)
    file_buffer, (_, peak) = 2**26, tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not calls and peak < file_buffer + 2**23
    assert reasons(parsed) == {1: "too large: it may need more than 2,048 MiB; see --memory"}


WIDE, LONG, ROWS = tensor(1, 8, 64, 64), tensor(1, 1, 1, 20000), tensor(300, 200)


@pytest.mark.parametrize(
    "line",
    [
        f"{F}.grid_sample({tensor(1, 1, 9, 9)}, {tensor(1, 150, 150, 2)}, )",
        f'{F}.grid_sample({WIDE}, {tensor(1, 64, 64, 2)}, "bicubic", "reflection", )',
        f"{F}.grid_sample({tensor(1, 8, 4, 4, 4)}, {tensor(1, 16, 16, 16, 3)}, )",
        f"{F}.affine_grid({tensor(2, 2, 3)}, list[2,1,150,150,], )",
        f"{F}.conv2d({WIDE}, {tensor(2, 8, 7, 7)}, {tensor(2)}, )",
        f"{F}.conv2d({WIDE}, {tensor(32, 8, 1, 1)}, )",
        f"{F}.unfold({tensor(1, 1, 100, 100)}, 3, )",
        f"{F}.fold({tensor(1, 9, 98 * 98)}, 100, 3, )",
        f'{F}.interpolate({WIDE}, scale_factor=2, mode="bicubic", )',
        f'{F}.interpolate({tensor(1, 1, 9)}, size=list[30000,], mode="linear", )',
        f"{F}.interpolate({WIDE}, scale_factor=1.7, )",
        f'{F}.interpolate({tensor(1, 1, 1, 9)}, list[1,20000,], mode="bicubic", )',
        f'{F}.interpolate({LONG}, list[1,9000,], mode="bicubic", antialias=True)',
        f"paddle.take_along_axis({ROWS}, {index(300, 400)}, 1, )",
        f"paddle.put_along_axis({ROWS}, {index(300, 200)}, {ROWS}, 1, )",
        f'paddle.put_along_axis({ROWS}, {index(300, 200)}, {ROWS}, 1, "mul", )',
        f'paddle.put_along_axis({ROWS}, {index(300, 200)}, {ROWS}, 1, "amax", )',
        f"{F}.one_hot({index(500)}, 200, )",
    ],
)
def test_the_estimate_of_memory_is_from_above(file, line):
    (call,), _ = read(file, line)
    (backend,) = open_backends([BackendSpec("torch")])
    tracemalloc.start()
    try:
        outcome = run_calls([call], [backend], Selection(), [], catalogue.load, lambda n: None)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        backend.worker.close()
    assert outcome.calls and call.memory / 16 < peak < call.memory


def data(*shape, below=None):
    rng = np.random.default_rng(shape)
    values = np.asarray(rng.integers(0, below, shape) if below else rng.uniform(-1, 1, shape))
    return Valued(values.dtype.name, shape, values=values)


X, KERNEL = data(2, 2, 5, 6), data(3, 2, 2, 3)


@pytest.mark.parametrize(
    ("path", "args"),
    [
        (f"{F}.grid_sample", [X, data(2, 3, 4, 2)]),
        (f"{F}.grid_sample", [X, data(2, 3, 4, 2), "nearest", "border", False]),
        (f"{F}.affine_grid", [data(2, 2, 3), [2, 1, 3, 4]]),
        (f"{F}.conv2d", [X, KERNEL, data(3), [2, 1], [1, 1, 2, 2], [1, 2]]),
        (f"{F}.conv2d", [X, KERNEL, None, 1, [1, 2, 1, 2]]),
        (f"{F}.conv2d", [X, KERNEL, None, 2, "SAME"]),
        (
            f"{F}.conv2d",
            [data(1, 5, 6, 2), KERNEL, None, 1, [[0, 0], [1, 1], [2, 2], [0, 0]], 1, 1, "NHWC"],
        ),
        (f"{F}.unfold", [X, [2, 3], 2, [1, 2, 1, 2], [1, 2]]),
        (f"{F}.fold", [data(1, 8, 9), 5, 2, 2, 1, 2]),
        (f"{F}.interpolate", [X, [7, 9], None, "BILINEAR", False, 1]),
        (f"{F}.interpolate", [X, None, 2, "nearest", False, 0, "NHWC"]),
        (f"{F}.upsample", [X, [7, 9], None, "bicubic", True]),
        (f"{F}.one_hot", [data(2, 3, below=4), 5]),
        ("paddle.take_along_axis", [data(3, 4), data(1, 2, below=4), 1]),
        ("paddle.take_along_axis", [data(1, 4), data(3, 2, below=4), -1]),
        ("paddle.Tensor.take_along_axis", [data(3, 4), data(1, 2, below=4), 1, False]),
        ("paddle.put_along_axis", [data(3, 4), data(1, 1, below=4), data(3, 1), 1]),
        ("paddle.put_along_axis", [data(3, 4), data(1, 2, below=4), data(), 1, "add"]),
        ("paddle.put_along_axis", [data(2, 2), data(4, 1, below=2), data(1), 0, "mul"]),
        ("paddle.put_along_axis", [data(3, 4), data(1, 2, below=4), data(2), 1, "add", False]),
        (
            "paddle.put_along_axis",
            [data(3, 4), data(2, 2, below=4), data(3, 3), 1, "amax", True, False],
        ),
        ("paddle.put_along_axis", [data(3, 4), data(3, 1, below=4), data(3, 1), 1, "multiply"]),
        ("paddle.matmul", [data(2, 4, 3), data(5, 4), True, True]),
        ("paddle.cumsum", [data(3, 4)]),
        ("paddle.var", [data(3, 4), 1, False]),
        (f"{F}.max_pool2d", [X, 3, 2, "SAME"]),
        (f"{F}.max_pool2d", [X, 2, 2, "VALID"]),
        (f"{F}.avg_pool2d", [X, 3, 1, "SAME", False, False]),
        (f"{F}.avg_pool2d", [X, [2, 3], 2, "SAME", False, True, None, "NHWC"]),
        (f"{F}.cross_entropy", [data(3, 4), data(3, 1, below=4)]),
        (f"{F}.cross_entropy", [data(2, 3, 4), data(2, 3, 1, below=4), None, -100, "none"]),
        (f"{F}.cross_entropy", [data(2, 3, 4), data(2, 3, below=4), None, 1, "none"]),
        (f"{F}.cross_entropy", [data(2, 3, 4), data(2, 3, 4), None, -100, "none", True]),
        (
            f"{F}.cross_entropy",
            [data(2, 3, 4), data(2, 4, below=3), data(3), -100, "sum", False, 1],
        ),
        ("paddle.scatter_add", [data(3, 4), 1, data(1, 2, below=4), data(1, 2)]),
        ("paddle.scatter_reduce", [data(3, 4), 0, data(2, 2, below=3), data(2, 2), "prod"]),
    ],
)
def test_a_call_means_what_it_does_in_paddle(path, args):
    to_tensor = resolve("paddle.to_tensor")
    native = resolve(path)(*(to_tensor(x.values) if isinstance(x, TensorMeta) else x for x in args))
    expected = evaluated(call_readers(parameters_of)[path].read(args, {}))
    assert tuple(native.shape) == expected.shape
    np.testing.assert_allclose(native.numpy(), expected, atol=1e-5)


shapes = st.lists(st.integers(0, 4), min_size=2, max_size=2)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(shapes, shapes, st.integers(-2, 1), st.integers(0, 3))
def test_indices_are_in_range_and_repeat_where_they_were_broadcast(
    tmp_path_factory, shape, picks, axis, fill
):
    shape[axis], picks[1 - axis % 2] = shape[axis] + 1, 1
    line = f"paddle.take_along_axis({tensor(*shape)}, {index(*picks)}, {axis}, )"
    (call,), _ = read(tmp_path_factory.getbasetemp() / "calls.txt", line)
    drawn = call.case(catalogue.load("gather"), "forward", fill, 0).args["index"]
    assert drawn.shape[axis] == picks[axis]
    assert ((drawn >= 0) & (drawn < shape[axis])).all()
    assert not np.diff(drawn, axis=1 - axis % 2).any()


def test_grids_lie_near_the_image_and_a_seed_names_the_data(file):
    (call, _), _ = read(file, LINES)
    op = catalogue.load("grid_sample")
    a, again, other = (call.case(op, "forward", 0, seed).args["grid"] for seed in (0, 0, 1))
    assert 0.9 < abs(a).max() < 1.2
    assert (a == again).all() and (a != other).any()


def test_the_command_runs_what_it_can_and_says_what_it_did_not(tmp_path):
    lines = [
        SAMPLE,
        f"{F}.interpolate({IMAGE}, size={tensor(2, dtype='int32')}, )",
        f"{F}.one_hot({tensor(3, dtype='int32')}, 4, )",
        f"paddle.vander({IMAGE}, )",
        f"paddle.take_along_axis({tensor(3)}, {tensor(2)}, 0, )",
        f'{F}.interpolate({tensor(1, 1, 4, 4, dtype="uint8")}, scale_factor=2, mode="bilinear", )',
        f"{F}.unfold({tensor(1, 8, 200, 200)}, 3, )",
    ]
    (tmp_path / "calls.txt").write_text("\n".join(lines))
    done = opdiff("replay", "calls.txt", "--memory", "64", cwd=tmp_path)
    assert done.returncode == 1, done.stdout + done.stderr
    results = results_in(tmp_path)
    assert [[each["status"] for each in c["backends"].values()] for c in results["calls"]] == [
        ["pass", "pass"],
        ["unsupported", "pass"],
        ["unsupported", "known"],
    ]
    assert [part["lines"] for part in results["left_out"]] == [[4], [5], [6], [7]]
    for words in (
        "calls.txt, line 4: paddle.vander is not in the catalogue",
        "line 5: invalid call: index must hold integers",
        "line 6: interpolate is not defined for uint8 with these options",
        "line 7: too large: it may need more than 64 MiB",
        "3 of 7 lines replayed",
    ):
        assert words in done.stdout


def test_a_file_without_a_line_to_run_is_no_pass(tmp_path):
    (tmp_path / "calls.txt").write_text(f"paddle.vander({IMAGE}, )")
    done = opdiff("replay", "calls.txt", cwd=tmp_path)
    assert done.returncode == 2
    assert "line 1: paddle.vander" in done.stdout and "nothing to test" in done.stderr
