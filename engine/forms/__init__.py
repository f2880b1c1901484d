"""Other ways to make a plain call: with mixed types, in place, or to take further derivatives.

A case with a `form` is judged only if its plain call passes, so a finding is about the form itself.
"""

from collections.abc import Mapping

from ...adapters.derivatives import COMPOSITIONS
from ...adapters.writes import IN_PLACE, OUT
from .derivatives import Derivative
from .form import Form
from .promotion import PROMOTION, Promotion
from .writes import Write

FORMS: Mapping[str, Form] = {
    PROMOTION: Promotion(),
    **dict.fromkeys((IN_PLACE, OUT), Write()),
    **dict.fromkeys(COMPOSITIONS, Derivative()),
}
FORM_FEATURES = (
    *("form", "other_dtype", "common_dtype", "zero_d", "number_outside"),
    *(
        "overlap",
        "overlaps",
        "partial_overlap",
        "strided_result",
        "layout_of_destination",
        "resized",
        "retyped",
    ),
)
