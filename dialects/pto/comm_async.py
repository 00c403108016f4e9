"""Transfers that a DMA engine makes while the core goes on.

    %session = pto.build_async_session(%scratch, %workspace : types) {..} -> !pto.async_session
    %event = pto.tput_async(%dst, %src, %session : types) -> !pto.async_event    (or tget_async)
    %done = pto.wait_async_event(%event, %session : types) -> i1    (or test_async_event)
    %valid = pto.async_event_valid(%event : !pto.async_event) -> i1

--lower-comm adds `scratch` where there is none, and turns a transfer of rows into a loop. An
event's completion implies that of all earlier events of its session.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, i1
from xdsl.ir import SSAValue
from xdsl.utils.exceptions import VerifyException
from xdsl.utils.hints import isa

from tileopt.dialects.effects import (
    Access,
    BorrowsFlags,
    HasEffects,
    Mode,
    Reserves,
    Retains,
    UpperBound,
)
from tileopt.dialects.kernel import chip_of
from tileopt.dialects.pto.comm import peer_of
from tileopt.dialects.pto.comm_spec import (
    CommCallOp,
    require_vec_tile,
    tensor_of,
    touch,
)
from tileopt.dialects.pto.comm_types import AsyncEventType, AsyncSessionType, DmaEngineAttr
from tileopt.dialects.pto.views import ViewGlobalOp
from tileopt.dialects.tile.spec import compatible, require
from tileopt.dialects.types import buffer_of, constant_of
from tileopt.pto_isa.comm import MAX_URMA_BYTES, SDMA_QUEUES, AsyncSession, DmaEngine
from tileopt.pto_isa.families import ASCEND_950
from tileopt.pto_isa.machine import Event, Pipe

_RANGES = {
    "sync_id": (0, 7),
    "block_bytes": (1, 2**31 - 1),
    "comm_block_offset": (0, 2**63 - 1),
    "queue_num": (1, SDMA_QUEUES),
    "channel_group_idx": (0, SDMA_QUEUES - 1),
}


class BuildAsyncSessionOp(CommCallOp, HasEffects, BorrowsFlags, Reserves, Retains):
    """Opens a session on `workspace`, which the host has prepared. SDMA needs a scratch tile."""

    name = "pto.build_async_session"
    OPERANDS = ("workspace", "scratch, workspace")
    OPTIONS: ClassVar = {"engine": DmaEngineAttr, **dict.fromkeys(_RANGES, IntegerAttr)}
    RESULT = AsyncSessionType()

    @property
    def scratch(self) -> SSAValue | None:
        return self.operands[0] if len(self.operands) == 2 else None

    @property
    def workspace(self) -> SSAValue:
        return self.operands[-1]

    @property
    def numbers(self) -> dict[str, int]:
        return {k: v.value.data for k, v in self.properties.items() if isa(v, IntegerAttr)}

    @property
    def config(self) -> AsyncSession:
        return AsyncSession(self.word("engine", DmaEngine.SDMA), **self.numbers)

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        """Every op of the session has these: it moves control words through the scratch tile."""
        if self.scratch is not None:
            # The scalar unit waits for each load, but a store may outlast the call.
            yield touch(self.scratch, Mode.UPDATE, Pipe.S)
            yield touch(self.scratch, Mode.READ, Pipe.MTE3)

    def borrowed_flags(self) -> Iterable[tuple[Event, int]]:
        return [((Pipe.MTE3, Pipe.MTE2), self.config.sync_id)]

    def check(self) -> None:
        tensor_of(self.workspace, "a session's workspace")
        if self.scratch is not None:
            require_vec_tile(self.scratch, "a session's scratch")
        for name, number in self.numbers.items():
            low, high = _RANGES[name]
            require(low <= number <= high, f"{name} must be from {low} to {high}, found {number}")
        config, chip = self.config, chip_of(self)
        groups = SDMA_QUEUES // config.queue_num
        require(
            (config.channel_group_idx or 0) < groups,
            f"with {config.queue_num} queues each, there are only {groups} channel groups",
        )
        if config.engine is DmaEngine.URMA:
            require(chip.family is ASCEND_950, f"urma needs an Ascend 950, found {chip.name}")
            require(
                self.scratch is None and not self.numbers,
                "a urma session takes its workspace and nothing else",
            )


class InSessionOp(CommCallOp, HasEffects):
    """Base of the ops whose last operand is a session."""

    @property
    def session(self) -> SSAValue:
        return self.operands[-1]

    @property
    def builder(self) -> BuildAsyncSessionOp:
        if not isinstance(builder := self.session.owner, BuildAsyncSessionOp):
            raise VerifyException(f"the session of {self.name} must be a pto.build_async_session")
        return builder

    @property
    def engine(self) -> DmaEngine:
        return self.builder.config.engine

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        return self.builder.accesses(bound)


class AsyncTransferOp(InSessionOp):
    """Base of the ops that start a copy of `src` to the start of `dst`."""

    OPERANDS = ("dst, src, session",)
    RESULT = AsyncEventType()

    @property
    def dst(self) -> SSAValue:
        return self.operands[0]

    @property
    def src(self) -> SSAValue:
        return self.operands[1]

    @property
    def remote(self) -> SSAValue:
        return self.dst if isinstance(self, TPutAsyncOp) else self.src

    @property
    def is_line(self) -> bool:
        return all(set(buffer_of(v).shape[:-1]) <= {1} for v in (self.dst, self.src))

    def accesses(self, bound: UpperBound) -> Iterator[Access]:
        # The scalar unit posts the transfer, so what it follows is complete by then.
        yield touch(self.src, Mode.READ, Pipe.S)
        yield touch(self.dst, Mode.WRITE, Pipe.S)
        yield from super().accesses(bound)

    def check(self) -> None:
        dst, src, engine = tensor_of(self.dst, "dst"), tensor_of(self.src, "src"), self.engine
        require(
            src.dtype is dst.dtype,
            f"{self.name} needs src and dst of one element type, found {src} and {dst}",
        )
        for value in (self.dst, self.src):
            require(
                _last_stride(value) == 1 or buffer_of(value).shape[-1] == 1,
                f"an asynchronous transfer moves dense lines, found {value.type}",
            )
        if self.is_line:
            size, room = src.shape[-1] or 0, dst.shape[-1]
            require(room is None or size <= room, f"{src} does not fit in {dst}")
        else:
            require(engine is DmaEngine.SDMA, f"urma moves one line, found {src} and {dst}")
            require(
                src.rank == 2 and compatible(src.shape, dst.shape),
                f"sdma moves one line, or the rows of two equal matrices, found {src} and {dst}",
            )
        require(
            engine is DmaEngine.SDMA or peer_of(self.remote) is not None,
            "urma has a queue for each peer, so its remote tensor must come from a pto.peer_view",
        )
        if engine is DmaEngine.URMA and src.is_static:
            size = src.dtype.bytes(prod(src.static_shape))
            require(
                0 < size <= MAX_URMA_BYTES, f"urma moves 1 to {MAX_URMA_BYTES} bytes, found {size}"
            )


def _last_stride(value: SSAValue) -> float | None:
    if isinstance(view := value.owner, ViewGlobalOp):
        return constant_of(view.strides[-1])
    return (buffer_of(value).strides or (1,))[-1]


class TPutAsyncOp(AsyncTransferOp):
    """Starts to copy local data to a peer."""

    name = "pto.tput_async"


class TGetAsyncOp(AsyncTransferOp):
    """Starts to copy a peer's data to this rank."""

    name = "pto.tget_async"


def _require_event(value: SSAValue) -> None:
    require(value.type == AsyncEventType(), f"expected a !pto.async_event, found {value.type}")


class AsyncPollOp(InSessionOp):
    OPERANDS = ("event, session",)
    RESULT = i1

    @property
    def event(self) -> SSAValue:
        return self.operands[0]

    def check(self) -> None:
        _require_event(self.event)
        builder, start = self.builder, self.event.owner
        if isinstance(start, AsyncTransferOp):
            require(start.builder is builder, "the event belongs to another session")


class WaitAsyncEventOp(AsyncPollOp):
    """Holds the scalar unit until the transfer is complete. It is false if the wait gave up."""

    name = "pto.wait_async_event"


class TestAsyncEventOp(AsyncPollOp):
    """Whether the transfer is complete."""

    name = "pto.test_async_event"


class AsyncEventValidOp(CommCallOp):
    """Whether the event stands for a transfer that was handed to an engine."""

    name = "pto.async_event_valid"
    OPERANDS = ("event",)
    RESULT = i1

    @property
    def event(self) -> SSAValue:
        return self.operands[0]

    def check(self) -> None:
        _require_event(self.event)


OPS = (
    BuildAsyncSessionOp,
    TPutAsyncOp,
    TGetAsyncOp,
    WaitAsyncEventOp,
    TestAsyncEventOp,
    AsyncEventValidOp,
)
