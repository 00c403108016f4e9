"""The timing model's error on each of the vendor's published rows."""

from __future__ import annotations

from setups import ROWS


def main() -> None:
    print(
        "| Set-up | Use | Share run | Published µs | Modelled µs | Error | Errors of busy times |"
    )
    print("|---|---|---|--:|--:|--:|---|")
    for row in ROWS:
        report, published = row.model(), dict(row.published)
        task = published.pop("task")
        pipes = (f"{pipe} {report.busy_us[pipe] / us - 1:+.0%}" for pipe, us in published.items())
        cells = (
            row.name,
            "fitted" if row.is_fitted else "held out",
            "all" if row.scale == 1 else f"1/{row.scale}",
            f"{task:,.1f}",
            f"{report.time_us:,.1f}",
            f"{report.time_us / task - 1:+.1%}",
            ", ".join(pipes),
        )
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
