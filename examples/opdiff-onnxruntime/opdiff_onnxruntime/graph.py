"""An ONNX graph, written as nested nodes with NumPy arrays as their leaves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, helper, numpy_helper

OPSET = 22

Array = NDArray[Any]
Ints = int | Sequence[int]


@dataclass(frozen=True)
class Node:
    op: str
    inputs: tuple["Node | Array | None", ...]
    """None stands for an optional input that is left out."""
    attributes: Mapping[str, Any]


def node(op: str, *inputs: Node | Array | None, **attributes: Any) -> Node:
    return Node(op, inputs, attributes)


def constant(value: Array) -> Node:
    return node("Constant", value=numpy_helper.from_array(value))


def ints(*values: int) -> Node:
    return constant(np.array(values, np.int64))


def floats(*values: float) -> Node:
    return constant(np.array(values, np.float32))


def per_axis(value: Any, axes: int) -> list[Any]:
    """A scalar stands for every axis. A sequence is passed on, whatever its length."""
    return list(value) if isinstance(value, Sequence) else [value] * axes


def model_of(root: Node) -> tuple[ModelProto, dict[str, Array]]:
    """The model that computes `root`, and its inputs by name."""
    nodes: list[NodeProto] = []
    feeds: dict[str, Array] = {}

    def named(value: Node | Array | None) -> str:
        if value is None:
            return ""
        if isinstance(value, Node):
            inputs = [named(each) for each in value.inputs]
            name = f"node_{len(nodes)}"
            nodes.append(helper.make_node(value.op, inputs, [name], **value.attributes))
        else:
            name = f"input_{len(feeds)}"
            feeds[name] = value
        return name

    output = helper.make_empty_tensor_value_info(named(root))
    # With dynamic axes, a wrong shape is left to the kernel, and not to the shape inference.
    inputs = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(x.dtype), [None] * x.ndim
        )
        for name, x in feeds.items()
    ]
    graph = helper.make_graph(nodes, root.op, inputs, [output])
    opsets = [helper.make_opsetid("", OPSET)]
    return helper.make_model_gen_version(graph, opset_imports=opsets), feeds
