"""What the tests share."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def shared(path):
    """A file of the folder beside the checkout. The test skips where there is none."""
    found = ROOT.parent / "shared" / path
    if not found.exists():
        pytest.skip(f"../shared/{path} is absent")
    return found
