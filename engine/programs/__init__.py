"""Evaluating a program, and finding what a kernel for it may return. See docs/programs.md."""
