"""Kernels made of a few lines. `// error` and `// note` mark the lines a fault must name."""

import numpy as np
import pytest

import tileopt

LOWERED = ', tile.target = "ascendc", tile.synchronized'
X = np.arange(64, dtype=np.float32)

TEMPLATE = """\
!gm = memref<64xf32>
!ub = memref<64xf32, #tile.space<ub>>
func.func @kernel(%x: !gm, %y: !gm, %n: index) attributes {{tile.kernel{attributes}}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  {body}
  func.return
}}
"""
A = "%a = memref.alloc() {tile.address = 0} : !ub"
B = "%b = memref.alloc() {tile.address = 256} : !ub"
LOAD = "ascendc.data_copy %a, %x, count = 64 : !ub, !gm"
STORE = "ascendc.data_copy %y, %a, count = 64 : !gm, !ub"
FILL = "ascendc.duplicate %a, scalar = 2.0, count = 64 : !ub"
READ = "ascendc.abs %b, %a, count = 64 : !ub, !ub"
PEEK = "%v = memref.load %a[%c0] : !ub"
POKE = "memref.store %one, %a[%c1] : !ub"
CORE = ["%core = ascendc.get_block_idx", "%at = arith.muli %core, %n : index"]


def error(line):
    return f"{line} // error"


def note(line):
    return f"{line} // note"


def set_flag(event, number=0):
    return f"ascendc.set_flag event = {event}, id = {number}"


def wait_flag(event, number=0):
    return f"ascendc.wait_flag event = {event}, id = {number}"


def flag(event):
    return [set_flag(event), wait_flag(event)]


def barrier(pipe):
    return f"ascendc.pipe_barrier pipe = {pipe}"


READY = [A, B, LOAD, barrier("ALL")]


def run(*lines, n=0, cores=1, attributes=LOWERED):
    """What `%y`, which starts as zeros, holds afterwards."""
    text = TEMPLATE.format(attributes=attributes, body="\n  ".join(lines))
    y = np.zeros(64, np.float32)
    tileopt.compile(text, target=None, cores=cores)(X, y, n)
    return y


def fails(message, *lines, **options):
    with pytest.raises(tileopt.SimulationError, match=message) as caught:
        run(*lines, **options)
    first = TEMPLATE.split("\n").index("  {body}") + 1

    def marked(word):
        return [first + i for i, line in enumerate(lines) if f"// {word}" in line]

    assert [caught.value.location.line] == marked("error")
    assert sorted(found.location.line for found in caught.value.notes) == marked("note")
