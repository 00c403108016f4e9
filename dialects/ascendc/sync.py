"""AscendC's flags and barriers."""

from __future__ import annotations

from tileopt.dialects.crossing import Crossing
from tileopt.dialects.effects import Barrier, Set, Wait
from tileopt.dialects.instruction import Choice, Field, Form, instruction
from tileopt.dialects.tile.cores import MODE, PIPES, has_constant_mode
from tileopt.pto_isa.crossing import IDS
from tileopt.pto_isa.machine import EVENT_BY_NAME, Pipe

ALL_PIPES = "ALL"
BARRIER_PIPE = Choice("pipe", {p: f"PIPE_{p}" for p in (*Pipe, ALL_PIPES) if p is not Pipe.S})
FLAG_ID = Field("id", 7)
_FLAG = (Choice("event", {name: f"AscendC::HardEvent::{name}" for name in EVENT_BY_NAME}), FLAG_ID)
CROSS_ID = Field("id", IDS - 1)
SETTING_PIPE = Choice("pipe", PIPES)


def barrier_named(pipe: str) -> Barrier:
    return Barrier(None if pipe == ALL_PIPES else Pipe(pipe))


INSTRUCTIONS = (
    instruction(
        "Raises a flag once the earlier work of the event's first pipe is complete.",
        Form(
            "plain",
            "AscendC::SetFlag<$event>($id)",
            None,
            _FLAG,
            orders=lambda a: [Set(EVENT_BY_NAME[a.event], a.id)],
        ),
    ),
    instruction(
        "Holds the event's second pipe until the flag is raised, and lowers it.",
        Form(
            "plain",
            "AscendC::WaitFlag<$event>($id)",
            None,
            _FLAG,
            orders=lambda a: [Wait(EVENT_BY_NAME[a.event], a.id)],
        ),
    ),
    instruction(
        "Completes a pipe's earlier work before its later work starts.",
        Form(
            "plain",
            "AscendC::PipeBarrier<$pipe>()",
            None,
            (BARRIER_PIPE,),
            orders=lambda a: [barrier_named(a.pipe)],
        ),
    ),
    instruction(
        "Sets a flag for other cores once the pipe's earlier work is complete.",
        Form(
            "plain",
            "AscendC::CrossCoreSetFlag<$mode, $pipe>($id)",
            None,
            (CROSS_ID, MODE, SETTING_PIPE),
            rule=has_constant_mode,
            crosses=lambda a: Crossing(True, a.id, a.mode, Pipe(a.pipe)),
        ),
    ),
    instruction(
        "Holds this core until other cores have set the flag, in any mode, and consumes that.",
        Form(
            "plain",
            "AscendC::CrossCoreWaitFlag<$mode>($id)",
            None,
            (CROSS_ID, MODE),
            rule=has_constant_mode,
            crosses=lambda a: Crossing(False, a.id, a.mode),
        ),
    ),
)
