"""Runs the op table at tile level and on every target, against NumPy."""

import pytest

from support.cases import CASES


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    CASES[name]().check()
