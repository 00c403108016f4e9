"""Runs the op table at tile level and on every target, against NumPy."""

import re
from fnmatch import filter as matching
from itertools import cycle

import pytest

import tileopt
from support.cases import CASES
from support.kernels import REFUSED, refusal
from tileopt.dialects.kernel import TARGETS

REPARSED = dict(zip(CASES, cycle(TARGETS), strict=False))
"""Parsing takes a third of the time, so the cases take the targets in turn for it."""


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = CASES[name]()
    refused = {target: message for target in TARGETS if (message := refusal(name, target))}
    targets = [target for target in (None, *TARGETS) if target not in refused]
    case.check(targets=targets, reparsed=[REPARSED[name]])
    for target, message in refused.items():
        with pytest.raises(tileopt.CompileError, match=re.escape(message)):
            tileopt.compile(case.source, target=target)


def test_every_refusal_names_a_case():
    for table in REFUSED.values():
        assert [pattern for pattern in table if not matching(CASES, pattern)] == []
