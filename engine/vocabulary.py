"""The fixed words of the public contract, and how users may spell them."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeVar, get_args

from ..adapters.native import INEXACT, INTEGERS
from .errors import UsageError, unknown

CheckName = Literal[
    "forward",
    "gradient",
    "layout",
    "special",
    "invalid",
    "promotion",
    "inplace",
    "tangent",
    "second_order",
]
Kind = Literal[
    "value", "shape", "dtype", "error", "accepted", "mutated", "unstable", "crash", "hang"
]
Status = Literal["pass", "fail", "known", "unsupported", "skipped"]
Word = TypeVar("Word", bound=str)

CHECKS: tuple[CheckName, ...] = get_args(CheckName)
USUAL_CHECKS = CHECKS[: CHECKS.index("promotion")]
"""A user's kernel and another package's backend get the others only on request."""
DTYPES = (*INEXACT, *INTEGERS, "bool")
KINDS: dict[Kind, str] = {
    "value": "wrong value",
    "shape": "wrong shape",
    "dtype": "wrong type",
    "error": "valid input refused",
    "accepted": "invalid input accepted",
    "mutated": "input changed",
    "unstable": "same call, different verdict",
    "crash": "crash",
    "hang": "hang",
}
SHORT_NAMES = {
    "double": "float64",
    "fp64": "float64",
    "fp32": "float32",
    "half": "float16",
    "fp16": "float16",
    "bf16": "bfloat16",
    "cfloat": "complex64",
    "cdouble": "complex128",
}


def chosen(what: str, words: Iterable[object], known: Sequence[Word]) -> tuple[Word, ...]:
    """Return the known words that `words` name, in their usual order, ignoring letter case."""
    picked = set()
    for given in [words] if isinstance(words, str) else words:
        # A dtype may come as `np.float32`, `torch.float32` or `paddle.float32`.
        for word in str(getattr(given, "__name__", given)).rpartition(".")[2].split(","):
            word = word.strip().lower()
            word = SHORT_NAMES.get(word, word)
            if word not in known:
                raise unknown(what, word, known)
            picked.add(word)
    if not picked:
        raise UsageError(f"no {what} was chosen")
    return tuple(word for word in known if word in picked)
