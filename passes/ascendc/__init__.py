"""The lowerings that `--convert-to-ascendc` applies, by family of op."""
