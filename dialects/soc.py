"""Reads `tile.soc`: the name of a known chip, or a dictionary that derives a chip from one."""

from __future__ import annotations

from xdsl.dialects.builtin import DictionaryAttr, IntegerAttr, StringAttr
from xdsl.ir import Attribute
from xdsl.utils.hints import isa

from tileopt.dialects.diagnostics import listing
from tileopt.pto_isa.chips import Chip, chip_named, derive_chip
from tileopt.pto_isa.machine import Memory

_KEYS = ("name", "base", "cores", *(memory.value for memory in Memory if memory is not Memory.GM))


def read_chip(attr: Attribute) -> Chip:
    """Raises `ValueError` if `attr` describes none."""
    if not isinstance(attr, DictionaryAttr):
        return chip_named(attr.data if isinstance(attr, StringAttr) else str(attr))
    # Passes ask for the chip at every allocation, and an attribute never changes.
    if (known := getattr(attr, "_tileopt_chip", None)) is None:
        object.__setattr__(attr, "_tileopt_chip", known := _derived(attr))
    return known


def _derived(attr: DictionaryAttr) -> Chip:
    words: dict[str, str] = {}
    numbers: dict[str, int] = {}
    for key, value in attr.data.items():
        if key not in _KEYS:
            raise ValueError(f"a chip has no '{key}'; it has {listing(_KEYS, 'and')}")
        is_word = key in ("name", "base")
        if is_word and isinstance(value, StringAttr):
            words[key] = value.data
        elif not is_word and isa(value, IntegerAttr):
            numbers[key] = value.value.data
        else:
            kind = "a string" if is_word else "an integer"
            raise ValueError(f"a chip's {key} must be {kind}, found {value}")
    if len(words) < 2:
        raise ValueError("a chip of your own needs a name, and a known chip as its base")
    cores = numbers.pop("cores", None)
    sizes = {Memory(key): size for key, size in numbers.items()}
    return derive_chip(chip_named(words["base"]), words["name"], cores, sizes)
