"""What an expression claims about itself holds for the values that it stands for."""

import operator
from math import inf, prod

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tileopt.passes.algorithms import expr

SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=200)
BINARY = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (expr.minimum, min),
    (expr.maximum, max),
]
BY_UNIT = [
    (operator.floordiv, operator.floordiv),
    (operator.mod, operator.mod),
    (expr.ceil_div, lambda x, unit: -(-x // unit)),
    (expr.round_up, lambda x, unit: x + -x % unit),
]
ATOMS = {
    "mul": prod,
    "div": lambda xs: xs[0] // xs[1],
    "mod": lambda xs: xs[0] % xs[1],
    "min": min,
    "max": max,
    "assume": lambda xs: xs[0],
}
PREDICATES = {"eq": operator.eq, "slt": operator.lt, "sle": operator.le}


def value_of(x):
    """A leaf's key is its number and its value."""
    if isinstance(x, int):
        return x
    return x.constant + sum(
        weight * (a.key[1] if a.operator == "leaf" else ATOMS[a.operator](values_of(a.operands)))
        for a, weight in x.terms.items()
    )


def values_of(xs):
    return [value_of(x) for x in xs]


def truth_of(condition):
    if isinstance(condition, bool):
        return condition
    return all(PREDICATES[c.predicate](value_of(c.left), value_of(c.right)) for c in condition)


def expressions(rng):
    """Expressions built on each other, each with the value that plain integers give."""
    made = [(n, n) for n in (rng.randint(-8, 8), rng.randint(-8, 8))]

    def slack():
        return rng.choice([0, 0, 1, 5, inf])

    for number in range(3):
        multiple = rng.choice([1, 1, 2, 4, 6])
        value = multiple * rng.randint(-4, 4)
        below = rng.choice([None, *(x for x, bound in made if value < bound)])
        leaf = expr.leaf((number, value), value - slack(), value + slack(), multiple, below)
        made.append((leaf, value))
    for _ in range(10):
        (x, a), (y, b), unit = rng.choice(made), rng.choice(made), rng.choice([1, 2, 3, 4, 16])
        if (kind := rng.randrange(10)) < 5:
            made.append((BINARY[kind][0](x, y), BINARY[kind][1](a, b)))
        elif kind < 9:
            made.append((BY_UNIT[kind - 5][0](x, unit), BY_UNIT[kind - 5][1](a, unit)))
        else:
            made.append((expr.assume(x, a - slack(), a + slack(), 1 if a % unit else unit), a))
    return made


EXPRESSIONS = st.randoms(use_true_random=True).map(expressions)


@SEEDED
@given(EXPRESSIONS)
def test_values_bounds_and_divisors(made):
    for x, value in made:
        assert value_of(x) == value
        assert expr.lowest(x) <= value <= expr.highest(x)
        assert value % expr.divisor(x) == 0 if expr.divisor(x) else value == 0


@SEEDED
@given(EXPRESSIONS)
def test_conditions(made):
    for (x, a), (y, b) in zip(made, made[3:] + made[:3], strict=True):
        assert truth_of(expr.less(x, y)) == (a < b)
        assert truth_of(expr.at_most(x, y)) == (a <= b)
        assert truth_of(expr.equal(x, y)) == (a == b)
        assert truth_of(expr.all_of(expr.at_most(x, y), expr.less(0, x))) == (0 < a <= b)


def test_what_is_known_folds():
    n = expr.leaf("n", low=0)
    i = expr.leaf("i", low=0, multiple=32, below=n)
    assert (i + n) - n == i
    assert (i + 5) % 16 == 5
    assert expr.round_up(i, 16) == i
    assert expr.maximum(n - i, 0) == n - i
    assert expr.less(i, n) is True


def test_a_value_equals_itself_whatever_is_assumed():
    n = expr.leaf("n")
    bounded = expr.assume(expr.assume(n, 0) + 1, high=8)
    assert expr.equal(bounded, n + 1) is True
    assert expr.less(bounded, n + 1) is False
    assert expr.less(bounded, 9) is True


def test_an_expression_has_no_truth():
    with pytest.raises(TypeError, match="no truth"):
        bool(expr.leaf("n"))
