"""Turning failing cases into findings: one for each cause, shrunk, and with its trigger."""
