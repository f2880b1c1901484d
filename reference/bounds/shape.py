"""The operators that rearrange a tensor. All of them only move data."""

from .. import shape
from .moves import Movement

MOVEMENTS = {
    "cat": Movement(shape.cat, ("tensors",)),
    "stack": Movement(shape.stack, ("tensors",)),
    "flip": Movement(shape.flip),
    "roll": Movement(shape.roll),
    "tile": Movement(shape.tile),
    "repeat_interleave": Movement(shape.repeat_interleave),
    "tril": Movement(shape.tril, masked=("input",)),
    "triu": Movement(shape.triu, masked=("input",)),
    "diagonal": Movement(shape.diagonal),
    "diag_embed": Movement(shape.diag_embed),
    "rot90": Movement(shape.rot90),
}
