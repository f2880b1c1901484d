"""Running a graph on ONNX Runtime's CPU provider."""

import ctypes
import re
from typing import Any

import numpy as np
import onnxruntime
from ml_dtypes import bfloat16
from onnx import TensorProto
from onnxruntime.capi import onnxruntime_pybind11_state as status

from .graph import Array, Node, model_of

FATAL = 4
# ScatterElements is registered for every type, and says only when it runs which ones it lacks.
LACKS_REDUCTION = re.compile(r"data type is not supported with ScatterElements")


def run(root: Node) -> Array:
    model, feeds = model_of(root)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = FATAL
    try:
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        (out,) = session.run_with_ort_values(None, {name: value_of(x) for name, x in feeds.items()})
    except status.NotImplemented as error:
        raise NotImplementedError("no CPU kernel for this type") from error
    except status.RuntimeException as error:
        if LACKS_REDUCTION.search(str(error)):
            raise NotImplementedError("no CPU kernel for this reduction in this type") from error
        raise
    return array_of(out)


def value_of(x: Array) -> Any:
    """ONNX Runtime does not know NumPy's bfloat16, so that type crosses as its bits."""
    if x.dtype != bfloat16:
        return onnxruntime.OrtValue.ortvalue_from_numpy(x)
    bits = np.asarray(x, order="C").view(np.uint16)
    return onnxruntime.OrtValue.ortvalue_from_numpy_with_onnx_type(bits, TensorProto.BFLOAT16)


def array_of(value: Any) -> Array:
    if value.element_type() != TensorProto.BFLOAT16:
        return np.array(value.numpy())
    bits = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(bits, bfloat16).reshape(value.shape())
