"""Random valid tile kernels: blocks of statements, in loops and branches that carry values."""

from fuzz import chains, cube, mixed, moves, scalars, vector
from fuzz.tape import seeded_tape
from fuzz.writer import Writer

MAX_DEPTH = 3


def block(w, length):
    """Write `length` statements, and store most of the tiles that they leave."""
    row, outer, last = w.row, len(w.scope), max(0, len(w.rows) - length)
    while len(w.rows) > last:
        w.row = w.rows.pop()
        if any(w.row.data):
            w.row.weighted(w.statements | (CONTROL if w.depth < MAX_DEPTH else {}))(w)
    w.row = row
    for tile in w.scope[outer:]:
        if tile.space in ("ub", "l0c") and tile.role != "view" and not row.chance(0.15):
            w.observe(tile)


def _carried(w):
    """Values for a loop or a branch to pass on: tiles of one type, a scalar and an index."""
    values = []
    if (tiles := [t for t in w.tiles() if not t.role]) and w.row.chance(0.3):
        first = w.row.among(tiles)
        # Tiles that have been carried keep their partners, since no loop may allocate one of them.
        group = w.partners.get(first.name)
        others = [t for t in tiles if t.type == first.type and w.partners.get(t.name) == group]
        others = [t for t in others if t.name != first.name] or ([first] if group else [])
        second = w.row.among(others) if others else w.fill(w.keep(w.tile(first.shape, first.dtype)))
        w.partners |= dict.fromkeys([first.name, second.name], group or first.name)
        values += [first, second]
    if w.tiles() and w.row.chance(0.3):
        values.append(w.scalar(w.dtype()))
    if w.row.chance(0.2):
        values.append(w.known(w.constant(w.row.between(0, 3)), high=3))
    return values


def _like(w, values):
    """New names for what is carried."""
    names = [w.known(w.name(v.type, v.shape, v.dtype, v.space), high=3) for v in values]
    w.partners |= {v.name: w.partners[values[0].name] for v in names if v.space}
    return names


def _adopt(w, values):
    for value in values:
        w.keep(value, born=(w.row.number, -len(value.type), values.index(value)))


def _yield(w, values):
    tiles = [v for v in values if v.space]
    passed = tiles[::-1] if w.row.chance(0.7) else tiles
    for value in values[len(tiles) :]:
        if value.type == "index":
            passed.append(w.arith("remsi", w.shifted(value, 1), 4, 0, 3))
        else:
            passed.append(scalars.combined(w, value))
    if passed:
        w.lines.append(f"scf.yield {_names(passed)} : {_types(passed)}")


def _names(values):
    return ", ".join(map(str, values))


def _types(values):
    return ", ".join(value.type for value in values)


def _heading(text, results):
    return f"{_names(results)} = {text} -> ({_types(results)}) {{" if results else f"{text} {{"


def loop(w):
    row, length = w.row, w.row.between(1, 5)
    step, start = row.pick([1, 1, 2, 4, 16]), row.pick([0, 0, 0, 1, -2, 16])
    stop = start + step * row.pick([2, 3, 2, 3, 1, 0]) - row.between(0, step - 1)
    kind = row.pick(["constant", "given", "given", "computed"])
    if kind == "computed":
        end = w.number(start - 1, stop := start + 3 * step, dynamic=1)
    else:
        end = w.given(stop) if kind == "given" else w.constant(stop)
    bounds = [w.given(n) if row.chance(0.1) else w.constant(n) for n in (start, step)]
    counts, initial = range(start, stop, step) or [start], _carried(w)
    counter, inner, results = w.name("index"), _like(w, initial), _like(w, initial)
    text = f"scf.for {counter} = {bounds[0]} to {end} step {bounds[1]}"
    if initial:
        pairs = zip(inner, initial, strict=True)
        text += f" iter_args({', '.join(f'{name} = {value}' for name, value in pairs)})"
    w.lines.append(_heading(text, results))
    with w.nested(len(counts)):
        _adopt(w, inner)
        w.keep(counter, low=start, high=counts[-1])
        block(w, length)
        _yield(w, inner)
    w.lines.append("}")
    _adopt(w, results)


def branch(w):
    lengths = [w.row.between(1, 3), w.row.between(0, 2)]
    condition, values = w.condition(), _carried(w)
    results = _like(w, values)
    w.lines.append(_heading(f"scf.if {condition}", results))
    for arm, length in enumerate(lengths if values or lengths[1] else lengths[:1]):
        w.lines += ["} else {"] * arm
        with w.nested():
            block(w, length)
            _yield(w, values)
    w.lines.append("}")
    _adopt(w, results)


CONTROL = {loop: 13, branch: 6}
FAMILIES = {
    "vector": (3, moves.STATEMENTS | vector.STATEMENTS | chains.STATEMENTS | scalars.STATEMENTS),
    "cube": (1, cube.STATEMENTS | {scalars.index: 2}),
    "mixed": (1, mixed.STATEMENTS),
    "mixed-any": (1, mixed.WITH_ANY_VECTOR_WORK),
}
"""For each kind of kernel, its share of the programs and the weights of its statements."""
ONE_KIND_OF_CORE = ("vector", "cube")


def write(tape, families=ONE_KIND_OF_CORE):
    """The `Case` that a tape describes."""
    w = Writer(tape)
    w.family = w.row.weighted({name: FAMILIES[name][0] for name in families})
    w.statements = FAMILIES[w.family][1]
    block(w, len(w.rows))
    return w


def program(seed):
    return write(seeded_tape(seed))
