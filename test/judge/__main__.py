"""Breaks lowered kernels in every small way, and prints what the simulator made of each."""

import argparse
import sys
from collections import Counter, defaultdict
from fnmatch import fnmatch
from random import Random

from judge import addresses, subjects, sync
from judge.trial import Trial
from tileopt import CompileError
from tileopt.dialects.kernel import TARGETS

_SYNC = ("reported", "redundant", "unreached", "missed")
_SAMPLE = 25
"""How many address mutants of each random program are run."""


def _share(part, whole):
    return f"{part} of {whole} ({part / (whole or 1):.1%})"


def _print_redundancy(name, rows):
    reached, redundant, together, unreached = map(sum, zip(*rows, strict=True))
    print(
        f"{name:36} redundant {_share(redundant, reached):22} together {together:<5} "
        f"unreached {unreached}",
        flush=True,
    )


def _print_counts(counts, columns):
    print(f"\n{'':8}" + "".join(f"{column:>14}" for column in columns))
    for kind in dict.fromkeys(kind for kind, _ in counts):
        print(f"{kind:8}" + "".join(f"{counts[kind, column]:14}" for column in columns))


def _describe(name, mutant, outcome):
    print(f"  {name}: {mutant.kind} {mutant.detail}: {outcome}", flush=True)
    if mutant.kind != "queue":
        for op in mutant.ops:
            print(f"      {str(op)[:110]}  before {getattr(op.next_op, 'name', 'the end')}")


def _trials(options):
    groups = {
        "examples": subjects.from_examples(),
        "shared": subjects.from_shared(),
        "random": map(subjects.from_seed, range(options.seed, options.seed + options.random)),
    }
    for group, members in groups.items():
        for subject in members:
            if not any(fnmatch(x, options.only) for x in (subject.name, group)):
                continue
            for target in (t for t in subject.targets if options.target in (None, t)):
                name = f"{subject.name} {target}"
                try:
                    trial = Trial(subject, target, options.seed)
                except CompileError as error:
                    print(f"{name}: left out, since it is refused: {error.message}")
                    continue
                if group == "random" and trial.calls > options.calls:
                    print(f"{name}: left out, since it makes {trial.calls} calls")
                    continue
                yield group, name, target, trial


def main():
    parser = argparse.ArgumentParser(prog="python -m judge", description=__doc__)
    parser.add_argument("--only", default="*", help="examples, shared, random, or a kernel's name")
    parser.add_argument("--target", choices=TARGETS)
    parser.add_argument("--random", type=int, default=6, help="how many random programs")
    parser.add_argument("--calls", type=int, default=500, help="the most that one of them may make")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--part", choices=["share", "sync", "addresses"], help="share is quick")
    parser.add_argument("--list", action="store_true", help="print each survivor")
    options = parser.parse_args()

    def some(mutants):
        return Random(options.seed).sample(mutants, min(_SAMPLE, len(mutants)))

    shares, found, changed, failures = defaultdict(list), [], Counter(), 0
    for group, name, target, trial in _trials(options):
        if options.part != "addresses":
            thorough = options.part != "share"
            if fault := trial.shuffled_fault():
                print(f"{name}: unchanged, it gives {fault}")
                failures += 1
                continue
            found += (verdicts := sync.verdicts(trial, thorough and group != "random", thorough))
            row = sync.redundancy(trial, verdicts)
            for key in (f"{group} {target}", group, "all"):
                shares[key].append(row)
            if group != "random":
                _print_redundancy(name, [row])
            for v in verdicts:
                survives = v.outcome == "redundant" or v.is_exposed is False
                if v.outcome == "missed" or (options.list and survives):
                    _describe(name, v.mutant, f"{v.outcome} {v.message}")
        if options.part in (None, "addresses"):
            for mutant, outcome in addresses.outcomes(trial, some if group == "random" else list):
                changed[mutant.kind, outcome] += 1
                if options.list and outcome == "same values":
                    _describe(name, mutant, outcome)
    if found:
        print()
        for key in sorted(shares, key=lambda key: (key == "all", key)):
            _print_redundancy(key, shares[key])
        _print_counts(Counter((v.mutant.kind, v.outcome) for v in found), _SYNC)
        print(f"\nreported on some inputs only: {sum(v.is_partial for v in found)} or more")
    if races := [v.is_exposed for v in found if v.is_exposed is not None]:
        print(f"races that a shuffled run shows too: {_share(sum(races), len(races))}")
    if changed:
        _print_counts(changed, addresses.OUTCOMES)
    return int(failures > 0 or any(v.outcome == "missed" for v in found))


if __name__ == "__main__":
    sys.exit(main())
