"""Fits the timing model's free costs to the rows marked for it, and prints them for costs.py.

It minimises squared relative errors by damped Gauss-Newton steps, from the costs in use. It never
runs the other rows.
"""

from __future__ import annotations

import argparse
from dataclasses import replace

import numpy as np
from setups import ROWS, Row

from tileopt.pto_isa.costs import HBM_PEAK, L2_PEAK, Costs

VECTOR_ONLY = ("scalar_access", "vector_rate", "write_back")
CUBE_ONLY = ("cube_rate",)
FREE = (
    *("hbm_rate", "l2_rate", "copy_start", "row", "hit_latency", "miss_latency"),
    *VECTOR_ONLY,
    *CUBE_ONLY,
)
WEIGHTS = {"task": 1.0, "MTE2": 0.3, "MTE3": 0.3}
PEAKS = {"hbm_rate": HBM_PEAK, "l2_rate": L2_PEAK, "write_back": 1.0}
"""Published peaks, which a fitted rate may not pass."""
PROBE = 0.05
FITTED = [row for row in ROWS if row.is_fitted]


def errors(row: Row, costs: Costs) -> list[float]:
    report = row.model(costs)
    found = {"task": report.time_us, **report.busy_us}
    return [WEIGHTS[k] * np.log(found[k] / us) for k, us in row.published.items() if k in WEIGHTS]


def scaled(costs: Costs, logs: dict[str, float]) -> Costs:
    values = {name: getattr(costs, name) * np.exp(x) for name, x in logs.items()}
    return replace(costs, **{k: float(min(x, PEAKS.get(k, x))) for k, x in values.items()})


def slopes(costs: Costs, base: list[list[float]], name: str) -> list[float]:
    probe = scaled(costs, {name: -PROBE})
    found: list[float] = []
    for row, before in zip(FITTED, base, strict=True):
        is_idle = name in (VECTOR_ONLY if "space<l1>" in row.built.text else CUBE_ONLY)
        after = before if is_idle else errors(row, probe)
        found += [(b - a) / PROBE for a, b in zip(after, before, strict=True)]
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=4)
    costs = Costs()
    base = [errors(row, costs) for row in FITTED]
    for _ in range(parser.parse_args().steps):
        residual = np.concatenate(base)
        jacobian = np.array([slopes(costs, base, name) for name in FREE]).T
        at_peak = [getattr(costs, name) >= PEAKS.get(name, np.inf) for name in FREE]
        jacobian[:, np.logical_and(at_peak, jacobian.T @ residual < 0)] = 0
        for damping in (0.001, 0.01, 0.1):
            normal = jacobian.T @ jacobian + damping * np.eye(len(FREE))
            step = np.linalg.solve(normal, -jacobian.T @ residual)
            trial = scaled(costs, dict(zip(FREE, step, strict=True)))
            after = [errors(row, trial) for row in FITTED]
            if np.linalg.norm(np.concatenate(after)) < np.linalg.norm(residual):
                costs, base = trial, after
                break
        else:
            break
        values = ", ".join(f"{name} = {getattr(costs, name):.4g}" for name in FREE)
        print(f"error {np.linalg.norm(np.concatenate(base)):.4f}: {values}", flush=True)


if __name__ == "__main__":
    main()
