"""One seeded search by Hypothesis: judges programs, and shrinks the first that fails."""

import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field

import hypothesis

from fuzz.oracle import TILE_LEVEL, Verdict, judge
from fuzz.programs import ONE_KIND_OF_CORE, write
from fuzz.tape import tapes
from tileopt.dialects.kernel import TARGETS

STATEMENTS = 10
PRINT_EVERY = 25
SHRINK_SECONDS = 40


@dataclass
class Failure:
    target: str
    verdict: Verdict
    source: str
    arguments: list

    def __str__(self):
        return f"{self.target}: {self.verdict.detail}\n{self.source}"


@dataclass
class Tally:
    families: Counter = field(default_factory=Counter)
    outcomes: Counter = field(default_factory=Counter)
    """By target, outcome and cause."""
    ops: Counter = field(default_factory=Counter)
    """By target and name, in the programs that passed."""
    failures: list = field(default_factory=list)
    seconds: float = 0.0

    def __iadd__(self, other):
        for name, value in vars(other).items():
            setattr(self, name, getattr(self, name) + value)
        return self

    def count(self, target, outcome):
        return sum(n for key, n in self.outcomes.items() if key[:2] == (target, outcome))

    @property
    def passed(self):
        """How many programs passed on the target that passed fewest."""
        return min(self.count(target, "passed") for target in TARGETS)

    @property
    def size(self):
        return self.families.total()


class _Enough(BaseException):
    """Ends the search. Hypothesis would take an `Exception` for a failure."""


class _Failed(Exception):
    pass


class _Search:
    def __init__(self, count, families):
        self.count, self.families, self.tally = count, families, Tally()
        self.rows, self.fails = set(), {}
        self.failure, self.printed, self.deadline = None, False, 0.0

    def explore(self, tape):
        # Hypothesis also tries small tapes, and variations on earlier ones. Those do not count.
        rows = {row for row in tape if any(row)}
        if len(rows - self.rows) < len(tape):
            return False
        if self.tally.size == self.count:
            raise _Enough
        self.rows |= rows
        case, self.printed = write(tape, self.families), self.tally.size % PRINT_EVERY == 0
        self.tally.families[case.family] += 1
        for target, verdict in judge(case, TARGETS, self.printed).items():
            self.tally.outcomes[target, verdict.outcome, verdict.cause] += 1
            self.tally.ops.update((target, name) for name in verdict.ops)
            if verdict.outcome == "failed" and self.failure is None:
                self.failure = Failure(target, verdict, case.source, case.arguments)
                self.deadline = time.monotonic() + SHRINK_SECONDS
        return self.failure is not None

    def shrink(self, tape):
        if time.monotonic() > self.deadline:
            raise _Enough
        case, target = write(tape, self.families), self.failure.target
        key = case.source, tuple(x for x in case.arguments if isinstance(x, int | float))
        if key not in self.fails:
            verdict = judge(case, {target} - {TILE_LEVEL}, self.printed).get(target)
            self.fails[key] = verdict is not None and verdict.cause == self.failure.verdict.cause
            if self.fails[key] and len(case.source) < len(self.failure.source):
                self.failure = Failure(target, verdict, case.source, case.arguments)
        return self.fails[key]


def search(count, seed, statements=STATEMENTS, families=ONE_KIND_OF_CORE):
    """The `Tally` of `count` programs, or of those up to the first failure."""
    state, start = _Search(count, families), time.process_time()

    @hypothesis.seed(seed)
    @hypothesis.settings(
        max_examples=1000 * count,
        deadline=None,
        database=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(tapes(statements))
    def holds(tape):
        if state.shrink(tape) if state.failure else state.explore(tape):
            raise _Failed

    with suppress(_Enough, _Failed):
        holds()
    state.tally.failures += filter(None, [state.failure])
    state.tally.seconds = time.process_time() - start
    return state.tally
