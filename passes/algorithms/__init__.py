"""The algorithms behind the passes, in plain Python with no IR."""
