"""Calls that come without data, from a model's recording or from Paddle call lines."""
