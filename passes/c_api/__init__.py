"""Rewrites each basic AscendC call into the C API's calls for the same instruction."""
