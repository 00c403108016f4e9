"""The steps of `--split-cores`. Each but the last keeps the kernel one sequential program."""
