"""The rewrites that `--legalize-tiles` applies."""
