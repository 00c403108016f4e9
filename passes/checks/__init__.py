"""Faults that are certain before a kernel runs."""
