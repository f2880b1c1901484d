"""interpolate and the two upsampling layers."""

from .specs import SPECS

__all__ = ["SPECS"]
