"""Takes turns between cores that can block, in a fixed order."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from xdsl.ir import Operation

from tileopt.sim.faults import Fault

MAX_POLLS = 100_000
"""How many tests may fail in a row, with no core able to do anything else."""


class Blocked(NamedTuple):
    """What a core yields when it cannot go on."""

    op: Operation
    is_ready: Callable[[], bool]
    describe: Callable[[], str]
    """What it waits for."""
    polls: bool
    """Whether it only tests, and so goes on unsatisfied once nothing else can run."""


Steps = Generator[Blocked]


@dataclass
class Task:
    rank: int
    index: int
    name: str
    steps: Steps
    blocked: Blocked | None = None


def run_all(ranks: Sequence[Iterator[Task]], resident: int) -> None:
    """Run each rank's tasks, of which `resident` have a core at a time."""
    queue = deque(task for tasks in ranks for task in islice(tasks, resident))
    idle = polls = 0
    while queue:
        task = queue.popleft()
        if task.blocked is None or task.blocked.is_ready():
            idle = polls = 0
        elif task.blocked.polls and idle > len(queue) and polls < MAX_POLLS:
            idle, polls = len(queue) + 1, polls + 1
        else:
            queue.append(task)
            if (idle := idle + 1) > 2 * len(queue):
                raise _deadlock(queue)
            continue
        task.blocked = next(task.steps, None)
        queue.extend(islice(ranks[task.rank], 1) if task.blocked is None else [task])


def _deadlock(tasks: Sequence[Task]) -> Fault:
    """One note for each rank and line, since the cores of a rank mostly wait alike."""
    alike: dict[tuple[int, Operation], list[tuple[str, Blocked]]] = {}
    for task in sorted(tasks, key=lambda task: (task.rank, task.index)):
        assert task.blocked is not None
        alike.setdefault((task.rank, task.blocked.op), []).append((task.name, task.blocked))
    notes: list[tuple[Operation, str]] = []
    for (name, blocked), *others in alike.values():
        verb = "keeps testing" if blocked.polls else "waits"
        more = f"; {len(others)} more of its rank's cores are here too" if others else ""
        notes.append((blocked.op, f"{name} {verb} for {blocked.describe()}{more}"))
    message = "deadlock: every core that has not finished waits for a signal that none will send"
    return Fault(message, notes, notes[0][0])
