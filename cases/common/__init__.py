"""What the families share to draw, describe and break their calls."""
