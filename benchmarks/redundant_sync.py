"""The share of the examples' sync that can be deleted unnoticed, as `test/judge/` finds it."""

from __future__ import annotations

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path

TARGET = 0.05


def main() -> None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "test"))
    subjects, sync, trial = (import_module(f"judge.{x}") for x in ("subjects", "sync", "trial"))
    reached, redundant = Counter[str](), Counter[str]()
    for subject in subjects.from_examples():
        for target in subject.targets:
            found = sync.redundancy(trial.Trial(subject, target))
            reached[target] += found.reached
            redundant[target] += found.redundant
    reached["all"], redundant["all"] = reached.total(), redundant.total()
    print("| API | Sets, waits and barriers | Redundant | Share | Target |")
    print("|---|--:|--:|--:|---|")
    for target, count in reached.items():
        share = redundant[target] / count
        verdict = f"{TARGET:.0%}, {'met' if share <= TARGET else 'MISSED'}"
        print(f"| {target} | {count} | {redundant[target]} | {share:.1%} | {verdict} |")


if __name__ == "__main__":
    main()
