"""The vendor's published set-ups, rebuilt as hand-synchronised IR, with their measurements.

The measurements are those of asc-devkit's best-practice examples, on an Ascend910B1.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from math import lcm

from tileopt import Report, program
from tileopt.pto_isa.chips import DEFAULT_CHIP
from tileopt.pto_isa.costs import Costs
from tileopt.pto_isa.dtypes import BY_NAME
from tileopt.pto_isa.machine import Memory
from tileopt.sim.timing.run import time_kernel

GM = "memref<?xf16>"


class Writer:
    """Lines of one kernel. Numbers become constants, and buffers keep their types."""

    def __init__(self, *tensors: str):
        self._tensors = [f"%{name}" for name in tensors]
        self._types = dict.fromkeys(self._tensors, GM)
        self._constants: set[int] = set()
        self._lines = ["%core = ascendc.get_block_idx"]

    def __call__(self, line: str) -> None:
        self._lines.append(line)

    def index(self, value: int | str) -> str:
        if isinstance(value, str):
            return value
        self._constants.add(value)
        return f"%c{value}"

    def define(self, text: str) -> str:
        self(f"%v{len(self._lines)} = {text}")
        return f"%v{len(self._lines) - 1}"

    def arith(self, op: str, a: int | str, b: int | str) -> str:
        return self.define(f"arith.{op} {self.index(a)}, {self.index(b)} : index")

    def at(self, row: int | str, pitch: int, column: int | str) -> str:
        return self.arith("addi", self.arith("muli", row, pitch), column)

    def buffer(self, memory: str, address: int, size: int, dtype: str = "f16") -> str:
        # The double-buffered set-ups fill the reserved ends of UB and L1, which the verifier
        # refuses. Their last buffer moves down here, within its banks, which changes no time.
        room = DEFAULT_CHIP.memories[Memory(memory)].usable - BY_NAME[dtype].bytes(size)
        address = min(address, room // 512 * 512)
        type = f"memref<{size}x{dtype}, #tile.space<{memory}>>"
        name = self.define(f"memref.alloc() {{tile.address = {address}}} : {type}")
        self._types[name] = type
        return name

    def call(self, name: str, *tensors: str, **fields: object) -> None:
        parts = [*tensors, *(f"{key} = {value}" for key, value in fields.items())]
        types = ", ".join(self._types[tensor.partition("[")[0]] for tensor in tensors)
        self(f"ascendc.{name} {', '.join(parts)}" + f" : {types}" * bool(types))

    def set(self, event: str, *ids: int) -> None:
        for number in ids:
            self.call("set_flag", event=event, id=number)

    def wait(self, event: str, *ids: int) -> None:
        for number in ids:
            self.call("wait_flag", event=event, id=number)

    def hand_over(self, event: str, number: int) -> None:
        self.set(event, number)
        self.wait(event, number)

    def loop(self, start: int | str, stop: int | str, step: int) -> Iterator[str]:
        counter = f"%i{len(self._lines)}"
        self(f"scf.for {counter} = {self.index(start)} to {self.index(stop)}")
        self(f"step {self.index(step)} {{")
        yield counter
        self("}")

    def if_below(self, value: str, limit: int | str) -> Iterator[None]:
        self(f"scf.if {self.arith('cmpi slt,', value, limit)} {{")
        yield
        self("}")

    def text(self, cores: int) -> str:
        arguments = ", ".join(f"{name}: {GM}" for name in self._tensors)
        marks = f'tile.kernel, tile.cores = {cores}, tile.target = "ascendc", tile.synchronized'
        head = f"func.func @setup({arguments}) attributes {{{marks}}} {{"
        constants = (f"%c{n} = arith.constant {n} : index" for n in sorted(self._constants))
        tail = "ascendc.pipe_barrier pipe = ALL", "func.return", "}"
        return "\n".join([head, *constants, *self._lines, *tail])


@dataclass(frozen=True)
class Built:
    text: str
    sizes: tuple[int, ...]


def add(
    rows: int, cores: int, tile: int, slots: int = 1, by_scalars: bool = False, room: int = 16384
) -> Built:
    """Each core takes a run of whole rows of 8192, a tile at a time, in buffers of `room`."""
    w, width = Writer("x", "y", "z"), 8192
    share, extra = divmod(rows, cores)
    start, stop = (
        w.arith("muli", w.at(core, share, w.arith("minsi", core, extra)), width)
        for core in ("%core", w.arith("addi", "%core", 1))
    )
    buffers = [w.buffer("ub", 2 * room * i, room) for i in range(3 * slots)]
    for event in ("V_MTE2", "MTE3_V"):
        w.set(event, *range(slots))
    for first in w.loop(start, stop, slots * tile):
        for slot in range(slots):
            x, y, z = buffers[3 * slot : 3 * slot + 3]
            for _ in w.if_below(at := w.arith("addi", first, slot * tile), stop):
                count = w.arith("minsi", w.arith("subi", stop, at), tile)
                w.wait("V_MTE2", slot)
                w.call("data_copy", x, f"%x[{at}]", count=count)
                w.call("data_copy", y, f"%y[{at}]", count=count)
                w.hand_over("MTE2_V", slot)
                w.wait("MTE3_V", slot)
                if by_scalars:
                    _scalar_add(w, x, y, z, count, f"memref<{room}xf16, #tile.space<ub>>")
                else:
                    w.call("add", z, x, y, count=count)
                w.set("V_MTE2", slot)
                w.hand_over("V_MTE3", slot)
                w.call("data_copy", f"%z[{at}]", z, count=count)
                w.set("MTE3_V", slot)
    for event in ("V_MTE2", "MTE3_V"):
        w.wait(event, *range(slots))
    return Built(w.text(cores), (rows * width,) * 3)


def _scalar_add(w: Writer, x: str, y: str, z: str, count: str, type: str) -> None:
    """With the flags that the vendor's compiler adds around scalar access."""
    w.hand_over("V_S", 0)
    for i in w.loop(0, count, 1):
        a, b = (w.define(f"memref.load {name}[{i}] : {type}") for name in (x, y))
        a, b = (w.define(f"arith.extf {value} : f16 to f32") for value in (a, b))
        total = w.define(f"arith.truncf {w.define(f'arith.addf {a}, {b} : f32')} : f32 to f16")
        w(f"memref.store {total}, {z}[{i}] : {type}")
    w.hand_over("S_V", 0)


def copy(
    into: str,
    tile: tuple[int, int],
    rows: int = 12288,
    cols: int = 12288,
    reads: int = 1,
    parts: int = 1,
) -> Built:
    """Each core loads its band of rows `reads` times over, in `parts` groups of columns."""
    w, cores = Writer("x"), 48 if into == "ub" else 24
    (height, width), band = tile, rows // cores
    dst = w.buffer(into, 0, height * width)
    top = w.arith("muli", "%core", band)
    for left in w.loop(0, cols, cols // parts):
        for _ in w.loop(0, reads, 1):
            for row in w.loop(top, w.arith("addi", top, band), height):
                for col in w.loop(left, w.arith("addi", left, cols // parts), width):
                    src = f"%x[{w.at(row, cols, col)}]"
                    valid = w.arith("minsi", w.arith("subi", cols, col), width)
                    if into == "l1":
                        _nd2nz(w, dst, src, height, valid, cols)
                        continue
                    length = w.arith("muli", valid, 2)
                    gaps = {"src_stride": w.arith("subi", 2 * cols, length), "dst_stride": 0}
                    w.call("data_copy_pad", dst, src, block_count=height, block_len=length, **gaps)
    return Built(w.text(cores), (rows * cols,))


def _nd2nz(w: Writer, dst: str, src: str, rows: int, cols: int | str, pitch: int) -> None:
    w.call(
        "data_copy", dst, src, n_value=rows, d_value=cols, src_d_value=pitch, dst_nz_c0_stride=rows
    )


class _Operand:
    """A matrix whose rows run along k: its slots in L1, each of `steps` tiles, and two in L0."""

    def __init__(self, w: Writer, side: int, rows: int, steps: int, slots: int, k: int):
        self._w, self._side, self._rows, self._steps, self._k = w, side, rows, steps, k
        size = rows * 64 * steps
        self._l1 = [w.buffer("l1", (side << 18) + 2 * size * i, size) for i in range(slots)]
        self._l0 = [w.buffer(("l0a", "l0b")[side], i << 15, rows * 64) for i in range(2)]
        self.ids = [2 * side + i for i in range(slots)]

    def fetch(self, row: str, slot: int, depth: int | str) -> None:
        w = self._w
        w.wait("MTE1_MTE2", self.ids[slot])
        src = f"%{'ab'[self._side]}[{w.at(row, self._k, depth)}]"
        _nd2nz(w, self._l1[slot], src, self._rows, 64 * self._steps, self._k)
        w.set("MTE2_MTE1", self.ids[slot])

    def load(self, step: int) -> str:
        w, bands, dst = self._w, self._rows // 16, self._l0[step % 2]
        slot, within = step // self._steps % len(self._l1), step % self._steps
        if not within:
            w.wait("MTE2_MTE1", self.ids[slot])
        calls, repeats, stride, advance = (
            (4, bands, 1, bands) if self._side else (bands, 4, bands, 1)
        )
        for i in range(calls):
            src = f"{self._l1[slot]}[{256 * (4 * bands * within + i * advance)}]"
            w.call(
                "load_data",
                f"{dst}[{256 * repeats * i}]",
                src,
                repeat_times=repeats,
                src_stride=stride,
            )
        if within + 1 == self._steps:
            w.set("MTE1_MTE2", self.ids[slot])
        return dst

    def refill(self, row: str, step: int, depth: str) -> None:
        """After the last step of a slot, fetch what it holds next."""
        if (step + 1) % self._steps == 0:
            ahead = 64 * (step + 1 + self._steps * (len(self._l1) - 1))
            for _ in self._w.if_below(at := self._w.arith("addi", depth, ahead), self._k):
                self.fetch(row, step // self._steps % len(self._l1), at)


def matmul(
    shape: tuple[int, int, int],
    block: tuple[int, int],
    tile: tuple[int, int] = (128, 256),
    steps: tuple[int, int] = (1, 1),
    slots: int = 1,
    rounds: int = 1,
) -> Built:
    """c = a @ b.T. Each core takes one `block` of c in each round, down its columns of tiles."""
    w, (m, n, k), (height, width) = Writer("a", "b", "c"), shape, tile
    down, period = m // block[0] // rounds, lcm(2, *(slots * count for count in steps))
    operands = [_Operand(w, side, tile[side], steps[side], slots, k) for side in range(2)]
    total = w.buffer("l0c", 0, height * width, "f32")
    presets = {"MTE1_MTE2": operands[0].ids + operands[1].ids, "M_MTE1": [0, 1], "FIX_M": [0]}
    for event, ids in presets.items():
        w.set(event, *ids)
    left = w.arith("muli", w.arith("divsi", "%core", down), block[1])
    right = w.arith("minsi", w.arith("addi", left, block[1]), n)
    for top in w.loop(w.arith("muli", w.arith("remsi", "%core", down), block[0]), m, m // rounds):
        for col in w.loop(left, right, width):
            for row in w.loop(top, w.arith("addi", top, block[0]), height):
                sides = list(zip(operands, (row, col), steps, strict=True))
                for slot in range(slots):
                    for operand, first, count in sides:
                        operand.fetch(first, slot, 64 * count * slot)
                w.wait("FIX_M", 0)
                for depth in w.loop(0, k, 64 * period):
                    is_first = w.arith("cmpi eq,", depth, 0)
                    for step in range(period):
                        w.wait("M_MTE1", step % 2)
                        a, b = (operand.load(step) for operand in operands)
                        w.hand_over("MTE1_M", step % 2)
                        init = "false" if step else is_first
                        w.call("mmad", total, a, b, m=height, n=width, k=64, cmatrix_init_val=init)
                        w.set("M_MTE1", step % 2)
                        for operand, first, _ in reversed(sides):
                            operand.refill(first, step, depth)
                w.hand_over("M_FIX", 0)
                sizes = {"n_size": width, "m_size": height, "src_stride": height, "dst_stride": n}
                w.call("fixpipe", f"%c[{w.at(row, n, col)}]", total, **sizes, quant_pre="F322F16")
                w.set("FIX_M", 0)
    for event, ids in presets.items():
        w.wait(event, *ids)
    return Built(w.text(down * -(-n // block[1])), (m * k, n * k, m * n))


@dataclass(frozen=True)
class Row:
    name: str
    built: Built
    published: Mapping[str, float]
    """Microseconds: `task`, and the busy time of pipes."""
    is_fitted: bool
    scale: int = 1
    """What is built does this fraction of the work, and its time is multiplied."""

    @cached_property
    def _kernel(self):
        source = program.Source(self.name, self.built.text)
        return program.select(program.load(source), source, None)

    def model(self, costs: Costs | None = None) -> Report:
        costs = costs or Costs()
        report = time_kernel(self._kernel, [(n,) for n in self.built.sizes], costs=costs).report
        launch = costs.launch / costs.cycles_per_us
        busy = {pipe.partition(".")[2]: us * self.scale for pipe, us in report.busy_us.items()}
        return replace(
            report, time_us=launch + (report.time_us - launch) * self.scale, busy_us=busy
        )


def _us(task: float, **pipes: float) -> dict[str, float]:
    return {"task": task, **pipes}


FIT, CHECK = True, False
_K, _WIDE = 8192, (64, 1024)
DOUBLE_BUFFERED_ADD = Row(
    "add, 48 cores, tile 16384, double-buffered",
    add(8192, 48, 16384, slots=2),
    _us(264.02, V=12.846, MTE2=250.5, MTE3=85.0),
    CHECK,
)
DOUBLE_BUFFERED_MATMUL = Row(
    "matmul, basic API, double-buffered",
    matmul((_K, _K, _K), (2048, 1536), steps=(8, 4), slots=2),
    _us(4121.16, M=3081.7, MTE1=2538.3, MTE2=3552.2, FIX=160.4),
    CHECK,
)
ROWS = (
    Row("add, 1 core, scalar loop", add(1, 1, 4096, by_scalars=True), _us(1239689.1), FIT, 8192),
    Row(
        "add, 1 core, tile 4096",
        add(128, 1, 4096),
        _us(6909.6, V=761.65, MTE2=6208.8, MTE3=2613.2),
        FIT,
        64,
    ),
    Row(
        "add, 48 cores, tile 4096",
        add(8192, 48, 4096),
        _us(306.58, V=15.885, MTE2=215.5, MTE3=54.3),
        CHECK,
    ),
    Row(
        "add, 48 cores, tile 16384",
        add(8192, 48, 16384),
        _us(268.5, V=12.845, MTE2=184.4, MTE3=57.4),
        FIT,
    ),
    DOUBLE_BUFFERED_ADD,
    Row("GM to UB, tile 1x64", copy("ub", (1, 64), rows=96), _us(564.84, MTE2=548.2), FIT, 128),
    Row("GM to UB, tile 64x64", copy("ub", (64, 64)), _us(233.54, MTE2=220.8), CHECK),
    Row("GM to UB, tile 64x1024", copy("ub", _WIDE), _us(215.82, MTE2=202.7), FIT),
    Row("GM to UB, 12287 columns", copy("ub", _WIDE, cols=12287), _us(275.3, MTE2=259.0), CHECK),
    Row("GM to UB 4 times, no hits", copy("ub", _WIDE, reads=4), _us(828.06), CHECK),
    Row("GM to UB 4 times, 75% hits", copy("ub", _WIDE, reads=4, parts=4), _us(365.74), FIT),
    Row("GM to L1, tile 64x64", copy("l1", (64, 64)), _us(300.7, MTE2=283.5), CHECK),
    Row("GM to L1, tile 64x256", copy("l1", (64, 256)), _us(230.24, MTE2=214.5), FIT),
    Row(
        "GM to L1, 12287 columns", copy("l1", (64, 256), cols=12287), _us(438.76, MTE2=422.5), CHECK
    ),
    Row(
        "matmul, library, 1 core, tile 64x64x64",
        matmul((1024, 1024, _K), (1024, 1024), (64, 64)),
        _us(759363.98, M=141699, MTE1=162104, MTE2=582516, FIX=34303),
        CHECK,
        64,
    ),
    Row(
        "matmul, library, 1 core, tile 128x256x64",
        matmul((1024, 1024, _K), (1024, 1024)),
        _us(249467.08, M=81477, MTE1=52004, MTE2=195613, FIX=11314),
        FIT,
        64,
    ),
    Row(
        "matmul, library, 24 cores, 4x6",
        matmul((2048, _K, _K), (512, 1536)),
        _us(12283.84, M=3394.9, MTE2=8616.7),
        CHECK,
        4,
    ),
    Row(
        "matmul, library, fully tuned",
        matmul((2048, _K, _K), (256, 1536), steps=(8, 4), slots=2, rounds=2),
        _us(4012.44, M=3076.4, MTE2=3435.6),
        FIT,
        4,
    ),
    DOUBLE_BUFFERED_MATMUL,
)
