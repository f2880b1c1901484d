"""One module for each family, whose `BINDINGS` name the counterparts."""

from ...binding import without
from ...native import Arithmetic

F = "torch.nn.functional."
NO_FORMAT = without("data_format")
IN_FLOAT32 = Arithmetic("float32")
"""Both passes widen a half type to float32."""
FORWARD_IN_FLOAT32 = Arithmetic("float32", forward_only=True)
"""Only the forward kernel does. Most backward passes are chains of operators on half tensors."""
