"""The calls of the vendor's C API, whose names start with `asc_`."""

from tileopt.dialects.ascendc.c_api import (
    copies,
    cube,
    system,
)

_FAMILIES = (
    system,
    copies,
    cube,
)

INSTRUCTIONS = tuple(instruction for family in _FAMILIES for instruction in family.INSTRUCTIONS)
OPS = system.OPS
