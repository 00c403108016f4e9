"""Tests the simulator, by breaking lowered kernels and seeing what it reports."""
