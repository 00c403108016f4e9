"""What the timing model finds."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import TYPE_CHECKING, Any

from tileopt.pto_isa.families import Capacity
from tileopt.pto_isa.machine import Memory
from tileopt.sim.timing.recording import Interval, Recording

if TYPE_CHECKING:
    from tileopt.sim.timing.pictures import Pictures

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

    def to_trace(self) -> str:
        """What `tile-run --trace` writes. The first picture asked for runs the model again."""
        return self._pictures().trace()

    def to_html(self) -> str:
        """What `tile-run --html` writes. The first picture asked for runs the model again."""
        return self._pictures().page()

    def _pictures(self) -> Pictures:
        raise ValueError("a copy of a report has only its figures; call Kernel.time for pictures")

    def __reduce__(self) -> tuple[Any, ...]:
        return Report, (self.kernel, self.soc, self.time_us, self.busy_us)

    def __str__(self) -> str:
        head = f"{self.kernel}: {self.time_us:.1f} us modelled on {self.soc}"
        rows = (
            f"  {pipe:<12}{busy:>10.1f} us {busy / self.time_us:>5.0%}"
            for pipe, busy in self.busy_us.items()
        )
        return "\n".join([f"{head}; the bottleneck is {self.bottleneck}", *rows])


def illustrated(report: Report, draw: Callable[[], Pictures]) -> Report:
    """Give a report its pictures. They are no field, so it stays plain data to compare or save."""
    object.__setattr__(report, "_pictures", cache(draw))
    return report


@dataclass(frozen=True)
class Timing:
    report: Report
    memories: Mapping[Memory, Capacity]
    """What the kernel may use of each."""
    recordings: Sequence[Recording] = ()
    """One for each core, if intervals were asked for."""
    has_read_data: bool = False
    """Whether the time depends on what the arrays hold."""

    @property
    def intervals(self) -> list[Interval]:
        return [interval for core in self.recordings for interval in core.intervals]

    @property
    def is_truncated(self) -> bool:
        """Whether some core ran more than its share of the intervals asked for."""
        return any(core.cut_us < inf for core in self.recordings)
