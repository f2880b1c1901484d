"""Short figures for a reader, rounded so that they never claim too much."""

from decimal import ROUND_CEILING, Context


def rounded_up(number: float) -> float:
    """Round up to two significant digits."""
    return float(Context(2, ROUND_CEILING).create_decimal(repr(number)))
