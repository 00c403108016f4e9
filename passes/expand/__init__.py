"""The rewrites that `--expand-tiles` applies."""
