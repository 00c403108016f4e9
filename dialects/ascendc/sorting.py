"""AscendC's calls that sort and merge records."""

from __future__ import annotations

from tileopt.dialects.ascendc.vector import REPEAT
from tileopt.dialects.effects import Mode
from tileopt.dialects.instruction import (
    Arguments,
    Extent,
    Field,
    Form,
    Ref,
    Tensor,
    instruction,
    strided,
    u8,
)
from tileopt.dialects.tile import ReinterpretOp
from tileopt.pto_isa.dtypes import HALF_AND_FLOAT, U32
from tileopt.pto_isa.machine import Memory, Pipe
from tileopt.pto_isa.records import MAX_LIST, MAX_LISTS, RECORD, RUN

UB = Memory.UB


def _records(a: Arguments) -> int:
    return a.repeat * RUN * RECORD


_RUNS = (
    Tensor("dst", UB, Mode.WRITE, _records),
    Tensor("scores", UB, Mode.READ, lambda a: a.repeat * RUN * a.T.size),
    Tensor("indices", UB, Mode.READ, lambda a: a.repeat * RUN * U32.size, U32),
)


def _named_scratch(a: Arguments) -> str | None:
    """C++ takes `tmp` by mutable reference, to which an offset or a cast cannot bind."""
    if isinstance(a.tmp, Ref) and (
        a.tmp.offset != 0 or isinstance(a.tmp.buffer.owner, ReinterpretOp)
    ):
        return "tmp must be a whole buffer, with no offset or reinterpretation"
    return None


def list_lengths(a: Arguments) -> list[int]:
    """The records in each list of a merge."""
    return [getattr(a, f"len{i}") for i in range(MAX_LISTS) if hasattr(a, f"len{i}")]


def merge_repeats(a: Arguments) -> int:
    return getattr(a, "repeat", 1)


def _merged(a: Arguments) -> int:
    return RECORD * merge_repeats(a) * sum(list_lengths(a))


def _list(position: int) -> Extent:
    def extent(a: Arguments) -> int:
        lengths = list_lengths(a)
        return RECORD * strided(merge_repeats(a), sum(lengths), lengths[position])

    return extent


def _equal_lists(a: Arguments) -> str | None:
    lengths: set[int | None] = {*list_lengths(a)}
    if (merge_repeats(a) or 0) > 1 and len(lengths - {None}) > 1:
        return f"a merge repeats only on lists of one length, found {list_lengths(a)}"
    return None


def _merge(name: str, count: int) -> Form:
    """The call always names four lists, so the first stands in for those that are not valid."""
    spare, repeats = MAX_LISTS - count, count == MAX_LISTS
    lengths = ", ".join([*(f"$len{i}" for i in range(count)), *["0"] * spare])
    lists = ", ".join([*(f"$src{i}" for i in range(count)), *["$src0"] * spare])
    return Form(
        name,
        f"const uint16_t @lengths[] = {{{lengths}}}; "
        f"AscendC::MrgSort($dst, AscendC::MrgSortSrcList<$T>({lists}), "
        f"AscendC::MrgSort4Info(@lengths, false, {2**count - 1}, {'$repeat' if repeats else 1}))",
        Pipe.V,
        (
            Tensor("dst", UB, Mode.WRITE, _merged),
            *(Tensor(f"src{i}", UB, Mode.READ, _list(i), alignment=RECORD) for i in range(count)),
            *(Field(f"len{i}", MAX_LIST) for i in range(count)),
            *([u8("repeat", 1)] if repeats else []),
        ),
        HALF_AND_FLOAT,
        rule=_equal_lists,
    )


INSTRUCTIONS = (
    instruction(
        "Sorts each run of 32 scores into 8-byte records, highest first and stably. Bytes 2 and 3 "
        "of an f16 record are unspecified.",
        Form(
            "plain",
            "AscendC::Sort32($dst, $scores, $indices, $repeat)",
            Pipe.V,
            (*_RUNS, REPEAT),
            HALF_AND_FLOAT,
        ),
    ),
    instruction(
        "Merges lists of records that are each sorted. Four lists that are equally long and "
        "adjacent may repeat, each time on the four that follow.",
        _merge("two", 2),
        _merge("three", 3),
        _merge("four", 4),
    ),
    instruction(
        "Sorts `repeat` runs of 32 scores into one list of records. `tmp` is as large as `dst`.",
        Form(
            "full",
            "AscendC::Sort<$T, true>($dst, $scores, $indices, $tmp, $repeat)",
            Pipe.V,
            (*_RUNS, Tensor("tmp", UB, Mode.WRITE, _records), REPEAT),
            HALF_AND_FLOAT,
            rule=_named_scratch,
        ),
    ),
)
