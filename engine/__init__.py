"""Generating, running, judging, shrinking and recording cases, for any operator."""
