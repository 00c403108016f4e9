"""The calls of the vendor's C API, whose names start with `asc_`."""

from tileopt.dialects.ascendc.c_api import (
    copies,
    cube,
    lanes,
    masks,
    system,
    vector,
)

_FAMILIES = (
    system,
    copies,
    cube,
    vector,
    masks,
    lanes,
)

INSTRUCTIONS = tuple(instruction for family in _FAMILIES for instruction in family.INSTRUCTIONS)
OPS = system.OPS
