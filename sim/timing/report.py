"""What the timing model finds."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation

from tileopt.pto_isa.machine import Pipe

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Report:
    """The modelled time of one launch. Get one from `Kernel.time`."""

    kernel: str
    soc: str
    time_us: float
    """From the launch until the last core is idle."""
    busy_us: Mapping[str, float]
    """For each pipe in use, such as `vector.MTE2`: its busy time, averaged over its cores."""

    @property
    def bottleneck(self) -> str:
        """The busiest pipe."""
        return max(self.busy_us, key=self.busy_us.__getitem__)

    def to_json(self) -> str:
        """What `tile-run --report` writes."""
        fields = {
            "format_version": FORMAT_VERSION,
            "kernel": self.kernel,
            "soc": self.soc,
            "time_us": round(self.time_us, 3),
            "bottleneck": self.bottleneck,
            "busy_us": {pipe: round(busy, 3) for pipe, busy in self.busy_us.items()},
        }
        return json.dumps(fields, indent=2) + "\n"

    def __str__(self) -> str:
        head = f"{self.kernel}: {self.time_us:.1f} us modelled on {self.soc}"
        rows = (
            f"  {pipe:<12}{busy:>10.1f} us {busy / self.time_us:>5.0%}"
            for pipe, busy in self.busy_us.items()
        )
        return "\n".join([f"{head}; the bottleneck is {self.bottleneck}", *rows])


class Interval(NamedTuple):
    """A time in which a pipe works on an op. Those of one pipe do not overlap."""

    core: str
    pipe: Pipe
    start_us: float
    end_us: float
    op: Operation


@dataclass(frozen=True)
class Timing:
    report: Report
    intervals: Sequence[Interval] = field(default_factory=tuple[Interval, ...])
    is_truncated: bool = False
    """Whether some core ran more than its share of the intervals asked for."""
