"""Fuzzers: random kernels for the passes, and mutated files for the parser."""
