"""Communication between ranks, which are devices that run the same kernel.

    %me = pto.rank                  %n = pto.rank_count
    %theirs = pto.peer_view %argument[%rank] : type
    %signal = pto.make_signal %source[%offset] : type to !pto.signal    (or !pto.signal2d<..>)
    %group = pto.make_group %source root %root : type to !pto.parallel_group<..>

    pto.tput(%dst, %src, stages.. : types) {atomicType, ping_pong}
    pto.tget(%dst, %src, stages.. : types) {ping_pong}
    pto.comm.tgather(%group, %dst, stages.. : types) {ping_pong}
    pto.comm.tscatter(%group, %src, stages.. : types) {ping_pong}
    pto.tbroadcast(%group, %src, stages.. : types) {ping_pong}
    pto.treduce(%group, %dst, stages.. : types) {reduceOp, ping_pong}

    pto.tnotify(%signal, %value : types) {notifyOp}
    pto.twait(%signal, %value : types) {cmp}
    %met = pto.ttest(%signal, %value : types) {cmp} -> i1
    pto.fence

`dst`, `src` and a group's source are any views of GM, and `signal` is any such view of i32.
`stages` are the tiles that the data passes through, which --lower-comm adds where there are none.
The asynchronous ops are in comm_async.py.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    AnyAttr,
    IRDLOperation,
    VarConstraint,
    irdl_op_definition,
    operand_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from tileopt.dialects.diagnostics import listing
from tileopt.dialects.effects import (
    Access,
    Barrier,
    BorrowsFlags,
    HasEffects,
    IsView,
    Mode,
    Ordering,
    Orders,
    UpperBound,
    is_view,
)
from tileopt.dialects.pto.attributes import AtomicTypeAttr
from tileopt.dialects.pto.comm_spec import (
    CommCallOp,
    CommOp,
    is_argument,
    require_rank,
    require_vec_tile,
    signals_of,
    tensor_of,
    touch,
)
from tileopt.dialects.pto.comm_types import (
    NotifyOpAttr,
    ParallelGroupType,
    ReduceOpAttr,
    Signal2DType,
    SignalType,
    WaitCmpAttr,
)
from tileopt.dialects.pto.types import tile_of
from tileopt.dialects.tile.spec import compatible, require
from tileopt.dialects.types import INDEX, buffer_of, constant_of
from tileopt.pto_isa.comm import (
    ATOMIC_TYPES,
    REDUCE_TYPES,
    AtomicType,
    NotifyOp,
    ParallelGroup,
    ReduceOp,
    Signal2D,
    WaitCmp,
)
from tileopt.pto_isa.dtypes import DType
from tileopt.pto_isa.machine import EVENT_BY_NAME, Event, Pipe


class RankQueryOp(IRDLOperation, CommOp):
    result = result_def(INDEX)
    traits = traits_def(Pure())
    assembly_format = "attr-dict"

    def __init__(self):
        super().__init__(result_types=[INDEX])


@irdl_op_definition
class RankOp(RankQueryOp):
    """This device's number, from 0."""

    name = "pto.rank"


@irdl_op_definition
class RankCountOp(RankQueryOp):
    """How many devices run the kernel."""

    name = "pto.rank_count"


@irdl_op_definition
class PeerViewOp(IRDLOperation, CommOp, IsView):
    """Another rank's copy of a kernel argument. That rank may be this one."""

    name = "pto.peer_view"

    T: ClassVar = VarConstraint("T", AnyAttr())
    source = operand_def(T)
    rank = operand_def(INDEX)
    result = result_def(T)
    traits = traits_def(Pure())
    assembly_format = "$source `` `[` $rank `]` attr-dict `:` type($source)"

    def __init__(self, source: SSAValue, rank: SSAValue):
        super().__init__(operands=[source, rank], result_types=[source.type])

    def verify_(self) -> None:
        tensor_of(self.source, "the source of a peer view")
        require(is_argument(self.source), "pto.peer_view takes an argument of the kernel")
        require_rank(self.rank, "a rank")


def peer_of(value: SSAValue) -> SSAValue | None:
    """The rank of the peer view that `value` is part of."""
    while isinstance(view := value.owner, Operation) and is_view(view):
        if isinstance(view, PeerViewOp):
            return view.rank
        value = view.operands[0]
    return None


@irdl_op_definition
class MakeSignalOp(IRDLOperation, CommOp, IsView):
    """A signal or a grid of them, `offset` elements into a line of int32."""

    name = "pto.make_signal"

    source = operand_def()
    offset = operand_def(INDEX)
    result = result_def(SignalType | Signal2DType)
    traits = traits_def(Pure())
    assembly_format = "$source `` `[` $offset `]` attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, offset: SSAValue, type: Attribute):
        super().__init__(operands=[source, offset], result_types=[type])

    @property
    def grid(self) -> Signal2D:
        kind = self.result.type
        return kind.data if isinstance(kind, Signal2DType) else Signal2D(1, 1, 1)

    def verify_(self) -> None:
        source = signals_of(self.source)
        require(
            source.rank == 1 and source.strides in (None, (1,)),
            f"signals are made from one dense line, found {self.source.type}",
        )
        first, extent = constant_of(self.offset) or 0, source.shape[0]
        require(
            first >= 0 and (extent is None or first + self.grid.span <= extent),
            f"signals {first} to {first + self.grid.span - 1} are out of bounds of {source}",
        )


@irdl_op_definition
class MakeGroupOp(IRDLOperation, CommOp, IsView):
    """Each member rank's copy of a local view, in order. All ranks must name the same root."""

    name = "pto.make_group"

    source = operand_def()
    root = operand_def(INDEX)
    result = result_def(ParallelGroupType)
    assembly_format = "$source `root` $root attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, root: SSAValue, size: int | None = None):
        member = buffer_of(source)
        group = ParallelGroupType(ParallelGroup(member.shape, member.dtype, size))
        super().__init__(operands=[source, root], result_types=[group])

    @property
    def size(self) -> int | None:
        """None is the rank count."""
        return self.result.type.data.size

    def verify_(self) -> None:
        source, member = tensor_of(self.source, "a group's source"), buffer_of(self.result)
        require(
            source.dtype is member.dtype and compatible(source.shape, member.shape),
            f"a group of {member} cannot be made from {source}",
        )
        require_rank(self.root, "the root", self.size)
        require(peer_of(self.source) is None, "a group is made from this rank's own view")


class StagedOp(CommCallOp, HasEffects, BorrowsFlags):
    """Base of the ops that move data from GM to GM, in chunks through tiles in UB."""

    OPTIONS: ClassVar = {"ping_pong": UnitAttr}
    STAGES: ClassVar[int] = 1
    """How many tiles it needs. With `ping_pong` it has one more."""
    FLAGS: ClassVar = {"MTE2_MTE3": 2, "MTE3_MTE2": 2}
    """How many ids of each event it uses, from 0 up."""
    SOURCE: ClassVar[int] = 1
    """Which of the first two operands is read. The other is written."""

    @property
    def src(self) -> SSAValue:
        return self.operands[self.SOURCE]

    @property
    def dst(self) -> SSAValue:
        return self.operands[1 - self.SOURCE]

    @property
    def stages(self) -> Sequence[SSAValue]:
        return self.operands[2:]

    @property
    def ping_pong(self) -> bool:
        return "ping_pong" in self.properties or len(self.stages) > self.STAGES

    @property
    def atomic(self) -> AtomicType:
        return self.word("atomicType", AtomicType.ATOMIC_NONE)

    @property
    def dtype(self) -> DType:
        return buffer_of(self.src).dtype

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        """Flags pass each chunk from MTE2, through V if it is folded, to MTE3 and back to MTE2."""

        def step(value: SSAValue, mode: Mode, pipe: Pipe) -> Access:
            return touch(value, mode, pipe if self.stages else None)._replace(
                before=frozenset({Pipe.MTE2} - {pipe}),
                after=frozenset([Pipe.MTE2] if pipe is Pipe.MTE3 else [Pipe.MTE2, Pipe.MTE3]),
            )

        yield step(self.src, Mode.READ, Pipe.MTE2)
        for stage in self.stages:
            yield step(stage, Mode.WRITE, Pipe.MTE2)
            if isinstance(self, TReduceOp):
                yield step(stage, Mode.UPDATE, Pipe.V)
            yield step(stage, Mode.READ, Pipe.MTE3)
        adds = self.atomic is AtomicType.ATOMIC_ADD
        yield step(self.dst, Mode.UPDATE if adds else Mode.WRITE, Pipe.MTE3)

    def borrowed_flags(self) -> Iterable[tuple[Event, int]]:
        return [(EVENT_BY_NAME[e], n) for e, count in self.FLAGS.items() for n in range(count)]

    def check_shapes(self) -> None:
        src, dst = buffer_of(self.src), buffer_of(self.dst)
        require(
            compatible(src.shape, dst.shape),
            f"{self.name} needs src and dst of one shape, found {src} and {dst}",
        )

    def check(self) -> None:
        for role, value in (("dst", self.dst), ("src", self.src)):
            if not isinstance(self, CollectiveOp) or value is not self.group:
                tensor_of(value, role)
        src, dst = buffer_of(self.src), buffer_of(self.dst)
        require(
            src.dtype is dst.dtype,
            f"{self.name} needs src and dst of one element type, found {src} and {dst}",
        )
        self.check_shapes()
        if self.atomic is AtomicType.ATOMIC_ADD and self.dtype not in ATOMIC_TYPES:
            raise VerifyException(f"atomic_add takes {listing(ATOMIC_TYPES)}, found {self.dtype}")
        require(
            len(self.stages) in (0, self.STAGES + self.ping_pong),
            f"with ping_pong, {self.name} takes {self.STAGES + 1} staging tiles",
        )
        for stage in self.stages:
            require_vec_tile(stage, "a staging tile")
            tile = tile_of(stage)
            require(
                (tile.dtype, tile.blayout, tile.slayout) == (self.dtype, "row_major", "none_box"),
                f"a staging tile must be row-major and of {self.dtype}, found {stage.type}",
            )
        for a, b in combinations(self.stages, 2):
            require(a.type == b.type and a is not b, "staging tiles are distinct and of one type")


class TransferOp(StagedOp):
    OPERANDS = ("dst, src", "dst, src, stage", "dst, src, ping, pong")


class TPutOp(TransferOp):
    """Copies or adds local data to a peer's."""

    name = "pto.tput"
    OPTIONS: ClassVar = {**StagedOp.OPTIONS, "atomicType": AtomicTypeAttr}


class TGetOp(TransferOp):
    """Copies a peer's data to this rank."""

    name = "pto.tget"


class CollectiveOp(StagedOp):
    """Base of the ops on a group, which is their `src` or their `dst`. Only the root runs them."""

    STACKS: ClassVar[bool] = False
    """The root's tensor has each member's rows in turn. A member with one axis is one row."""

    @property
    def group(self) -> SSAValue:
        return self.operands[0]

    @property
    def tensor(self) -> SSAValue:
        """The root's own operand."""
        return self.operands[1]

    @property
    def maker(self) -> MakeGroupOp:
        if not isinstance(maker := self.group.owner, MakeGroupOp):
            raise VerifyException(f"the first operand of {self.name} must be a pto.make_group")
        return maker

    def check(self) -> None:
        require(self.maker.result is not self.tensor, f"{self.name} takes a group and a tensor")
        super().check()

    def check_shapes(self) -> None:
        if not self.STACKS:
            super().check_shapes()
            return
        member, whole = buffer_of(self.group), buffer_of(self.tensor)
        *outer, rows, cols = (1, *member.shape) if member.rank == 1 else member.shape
        require(
            compatible([*outer, None, cols], whole.shape),
            f"{self.name} stacks the rows of members of {member}, which cannot make {whole}",
        )
        needed, found = (rows or 0) * (self.maker.size or 1), whole.shape[-2]
        require(
            found is None or found >= needed,
            f"the members have {needed} rows in all, and {whole} has only {found}",
        )


class TGatherOp(CollectiveOp):
    """Copies each member to its rows of the root's `dst`."""

    name = "pto.comm.tgather"
    OPERANDS = ("group, dst", "group, dst, stage", "group, dst, ping, pong")
    SOURCE = 0
    STACKS = True


class TScatterOp(CollectiveOp):
    """Copies to each member its rows of the root's `src`."""

    name = "pto.comm.tscatter"
    OPERANDS = ("group, src", "group, src, stage", "group, src, ping, pong")
    STACKS = True


class TBroadcastOp(CollectiveOp):
    """Copies the root's `src` to every member, its own too."""

    name = "pto.tbroadcast"
    OPERANDS = TScatterOp.OPERANDS


class TReduceOp(CollectiveOp):
    """Folds the members into `dst`: the root's first, and then the others in order."""

    name = "pto.treduce"
    OPERANDS = ("group, dst", "group, dst, acc, stage", "group, dst, acc, ping, pong")
    OPTIONS: ClassVar = {**StagedOp.OPTIONS, "reduceOp": ReduceOpAttr}
    REQUIRED = ("reduceOp",)
    SOURCE = 0
    STAGES = 2
    FLAGS: ClassVar = {**StagedOp.FLAGS, "MTE2_V": 3, "V_MTE2": 1, "V_MTE3": 1}

    @property
    def reduce_op(self) -> ReduceOp:
        return self.word("reduceOp", ReduceOp.SUM)

    def check(self) -> None:
        super().check()
        require(
            self.dtype in REDUCE_TYPES,
            f"{self.name} takes {listing(REDUCE_TYPES)}, found {self.dtype}",
        )


class SignalOp(CommCallOp, HasEffects):
    """Base of the ops on signals, which the scalar unit reads and writes."""

    OPERANDS = ("signal, value",)

    @property
    def signal(self) -> SSAValue:
        return self.operands[0]

    @property
    def value(self) -> SSAValue:
        return self.operands[1]

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        yield touch(self.signal, Mode.UPDATE if isinstance(self, TNotifyOp) else Mode.READ, Pipe.S)

    def check(self) -> None:
        signals_of(self.signal)
        require(self.value.type == i32, f"a signal's value is an i32, found {self.value.type}")


class TNotifyOp(SignalOp, Orders):
    """Sets one signal, or adds to it atomically."""

    name = "pto.tnotify"
    OPTIONS: ClassVar = {"notifyOp": NotifyOpAttr}
    REQUIRED = ("notifyOp",)

    @property
    def notify_op(self) -> NotifyOp:
        return self.word("notifyOp", NotifyOp.SET)

    def orderings(self) -> Iterable[Ordering]:
        return [Barrier(None)]

    def check(self) -> None:
        super().check()
        signal = buffer_of(self.signal)
        require(set(signal.shape) == {1}, f"{self.name} takes one signal, found {signal}")


class PollOp(SignalOp):
    """Base of the ops that compare every element of `signal` with `value`."""

    OPTIONS: ClassVar = {"cmp": WaitCmpAttr}
    REQUIRED = ("cmp",)

    @property
    def cmp(self) -> WaitCmp:
        return self.word("cmp", WaitCmp.EQ)


class TWaitOp(PollOp):
    """Holds the scalar unit, and so all later work, until the comparison holds."""

    name = "pto.twait"


class TTestOp(PollOp):
    """Whether the comparison holds now."""

    name = "pto.ttest"
    RESULT = i1


@irdl_op_definition
class FenceOp(IRDLOperation, CommOp):
    """Makes this core's completed writes to GM visible to other ranks."""

    name = "pto.fence"

    assembly_format = "attr-dict"


OPS = (
    RankOp,
    RankCountOp,
    PeerViewOp,
    MakeSignalOp,
    MakeGroupOp,
    TPutOp,
    TGetOp,
    TGatherOp,
    TScatterOp,
    TBroadcastOp,
    TReduceOp,
    TNotifyOp,
    TWaitOp,
    TTestOp,
    FenceOp,
)
