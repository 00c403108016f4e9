"""Analyses, passes and the pipelines that run them."""
