"""Turns whole-tensor programs into tile ops."""
