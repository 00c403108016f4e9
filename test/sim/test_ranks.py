"""What the communication ops do, and the faults between ranks."""

import re

import numpy as np
import pytest

import tileopt
from support.kernels import DTYPES, random
from tileopt.sim import scheduler

HEAD = """!t = memref<?x?x{dtype}>
!s = memref<?xi32>
!g = !pto.parallel_group<?x?x{dtype}>
func.func @k(%x: !t, %y: !t, %z: !t, %signals: !s) attributes {{tile.kernel, tile.cores = 1}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %i0 = arith.constant 0 : i32
  %i1 = arith.constant 1 : i32
  %i2 = arith.constant 2 : i32
  %me = pto.rank
  %ranks = pto.rank_count
"""
HEAD += "".join(
    f"  %is{r} = arith.cmpi eq, %me, %c{r} : index\n  %y{r} = pto.peer_view %y[%c{r}] : !t\n"
    for r in range(2)
)
HEAD += "  %is2 = arith.cmpi eq, %me, %c2 : index\n"
SESSION = "%session = pto.build_async_session(%signals : !s) -> !pto.async_session"
LEVELS = pytest.mark.parametrize("target", [None, "pto"])
ERROR, NOTE = " // error", " // note"


def on(rank, *lines):
    return "\n".join([f"scf.if %is{rank} {{", *lines, "}"])


def signal(owner, number, line):
    return (
        f"scf.if %always {{\n%p = pto.peer_view %signals[{owner}] : !s\n"
        f"%s = pto.make_signal %p[%c{number}] : !s to !pto.signal\n{line}\n}}"
    )


def notify(rank, how="atomic_add", value=1, number=0, mark=""):
    line = f"pto.tnotify(%s, %i{value} : !pto.signal, i32) {{notifyOp = #pto<notify_op {how}>}}"
    return signal(f"%c{rank}", number, line + mark)


def wait(cmp="ge", value=1, number=0, mark=""):
    line = f"pto.twait(%s, %i{value} : !pto.signal, i32) {{cmp = #pto<wait_cmp {cmp}>}}"
    return signal("%me", number, line + mark)


def put(dst, src, options=""):
    return f"pto.tput(%{dst}, %{src} : !t, !t) {options}"


def start(event, dst, src, op="tput_async"):
    return (
        f"%{event} = pto.{op}(%{dst}, %{src}, %session : !t, !t, !pto.async_session)"
        " -> !pto.async_event"
    )


def finish(event, op="wait"):
    return (
        f"%{op}_{event} = pto.{op}_async_event(%{event}, %session : !pto.async_event, "
        "!pto.async_session) -> i1"
    )


def group(source, root):
    return f"%g = pto.make_group %{source} root %{root} : !t to !g"


def source_of(*lines, dtype="f32"):
    body = "\n".join(["%always = arith.constant true", *lines])
    return f"{HEAD.format(dtype=dtype)}{body}\nfunc.return\n}}\n"


def simulate(kernel, dtype="f32", shape=(3, 20), y_shape=None):
    x, z = (random((3, *shape), dtype, seed=seed) for seed in range(2))
    y = np.zeros((3, *(y_shape or shape)), DTYPES[dtype])
    kernel(x, y, z, np.zeros((3, 64), np.int32))
    return x, y, z


def run(target, *lines, dtype="f32", **shapes):
    kernel = tileopt.compile(source_of(*lines, dtype=dtype), target=target, ranks=3)
    return simulate(kernel, dtype, **shapes)


def fails(target, pattern, *lines):
    """The error must stand at the line marked for it, and notes at those marked for them."""
    with pytest.raises(tileopt.SimulationError, match=pattern) as caught:
        run(target, *lines)
    text = list(enumerate(source_of(*lines).split("\n"), 1))
    assert [caught.value.location.line] == [n for n, line in text if ERROR in line]
    assert {note.location.line for note in caught.value.notes} == {
        n for n, line in text if NOTE in line
    }


@LEVELS
@pytest.mark.parametrize("dtype", ["f16", "i32"])
def test_atomic_puts_need_no_order(target, dtype):
    add = put("y0", "x", "{atomicType = #pto<atomic_type atomic_add>}")
    x, y, _ = run(target, add, dtype=dtype, shape=(70, 999))
    np.testing.assert_array_equal(y[0], x[0] + x[1] + x[2])


@LEVELS
@pytest.mark.parametrize("options", ["", "{ping_pong}"])
def test_get(target, options):
    lines = "%x2 = pto.peer_view %x[%c2] : !t", f"pto.tget(%y, %x2 : !t, !t) {options}"
    x, y, _ = run(target, *lines, shape=(70, 999))
    np.testing.assert_array_equal(y, [x[2]] * 3)


@LEVELS
@pytest.mark.parametrize("options", ["", ", ping_pong"])
@pytest.mark.parametrize(("word", "fold"), [("sum", np.add), ("max", np.fmax), ("min", np.fmin)])
def test_reduce_starts_from_the_root(target, word, fold, options):
    line = f"pto.treduce(%g, %y : !g, !t) {{reduceOp = #pto<reduce_op {word}>{options}}}"
    x, y, _ = run(target, group("x", "c2"), on(2, line), dtype="f16", shape=(70, 999))
    np.testing.assert_array_equal(y[2], fold(fold(x[2], x[0]), x[1]))


@LEVELS
def test_scatter_leaves_extra_rows(target):
    lines = group("y", "c1"), on(1, "pto.comm.tscatter(%g, %x : !g, !t)")
    x, y, _ = run(target, *lines, shape=(7, 20), y_shape=(2, 20))
    np.testing.assert_array_equal(y, x[1, :6].reshape(3, 2, 20))


@LEVELS
def test_a_read_needs_a_signal_after_the_write(target):
    write, read = put("y1", "x"), put("z", "y")
    x, _, z = run(target, on(0, write, notify(1)), on(1, wait(), read))
    np.testing.assert_array_equal(z[1], x[0])
    message = "core 0 of rank 1 reads byte 0 of %y on rank 1, which core 0 of rank 0 writes, and no"
    fails(target, message, on(0, write + NOTE, notify(1)), on(1, read + ERROR, wait()))
    fails(target, message, on(0, notify(1), write + NOTE), on(1, wait(), read + ERROR))


@LEVELS
@pytest.mark.parametrize("how", ["atomic_add", "set"])
def test_a_wait_that_another_rank_could_satisfy_orders_nothing(target, how):
    sends = on(0, put("y1", "x") + NOTE, notify(1, how)), on(2, notify(1, how))
    fails(target, "race between ranks", *sends, on(1, wait(), put("z", "y") + ERROR))


@LEVELS
def test_a_full_count_orders_every_sender(target):
    sends = on(0, put("y1", "x"), notify(1)), on(2, notify(1))
    x, _, z = run(target, *sends, on(1, wait(value=2), put("z", "y")))
    np.testing.assert_array_equal(z[1], x[0])


@LEVELS
def test_order_passes_through_a_third_rank(target):
    lines = on(0, put("y1", "x"), notify(2)), on(2, wait(), notify(1)), on(1, wait(), put("z", "y"))
    x, _, z = run(target, *lines)
    np.testing.assert_array_equal(z[1], x[0])


@LEVELS
@pytest.mark.parametrize("how", ["atomic_add", "set"])
def test_a_signal_can_be_reset_and_used_again(target, how):
    sender = on(0, put("y1", "z"), notify(1, how), wait(), put("y1", "x"), notify(1, how))
    take = wait("eq"), put("z", "y")
    x, _, z = run(target, sender, on(1, *take, notify(1, "set", 0), notify(0), *take))
    np.testing.assert_array_equal(z[1], x[0])


def test_lowered_notify_needs_its_fence_and_barrier():
    source = source_of(on(0, put("y1", "x"), notify(1)), on(1, wait(), put("z", "y")))
    text = tileopt.compile(source, target="pto").ir
    for missing in (r"pto\.fence", r"pto\.barrier.*ALL"):
        kernel = tileopt.compile(re.sub(f".*{missing}.*\n", "", text), target=None, ranks=3)
        with pytest.raises(tileopt.SimulationError, match="needs a barrier on all pipes and a"):
            simulate(kernel)


def polling(count, mark=""):
    return (
        f"%count = arith.constant {count} : index",
        "%no = arith.constant false",
        "%mine = pto.make_signal %signals[%c0] : !s to !pto.signal",
        "%seen = scf.for %n = %c0 to %count step %c1 iter_args(%was = %no) -> (i1) {",
        f"%is = pto.ttest(%mine, %i1 : !pto.signal, i32) {{cmp = #pto<wait_cmp eq>}} -> i1{mark}",
        "scf.yield %is : i1\n}",
    )


@LEVELS
def test_polling_lets_the_sender_run(target):
    receiver = on(0, *polling(3), "scf.if %seen {", put("z", "y"), "}")
    x, _, z = run(target, receiver, on(2, put("y0", "x"), notify(0)))
    np.testing.assert_array_equal(z[0], x[2])


def test_polling_in_vain_ends(monkeypatch):
    monkeypatch.setattr(scheduler, "MAX_POLLS", 100)
    _, y, _ = run(None, on(0, *polling(3), "scf.if %seen {", put("y", "x"), "}"))
    assert not y.any()
    fails(None, "keeps testing for signal 0", on(0, *polling(10**6, ERROR + NOTE)))


def test_a_wait_in_deeply_nested_loops():
    loops = [f"scf.for %n{n} = %c0 to %c1 step %c1 {{" for n in range(20)]
    receiver = on(0, *loops, wait(), "}" * 20, put("z", "y"))
    x, _, z = run(None, receiver, on(2, put("y0", "x"), notify(0)))
    np.testing.assert_array_equal(z[0], x[2])


@LEVELS
def test_deadlock_says_what_each_rank_waits_for(target):
    fails(
        target,
        r"(?s)deadlock.*rank 0 waits for signal 1 of %signals to be >= 2, and it is 1.*"
        r"rank 2 waits for signal 0 of %signals to be == 1, and it is 0",
        on(0, wait(value=2, number=1, mark=ERROR + NOTE), notify(2)),
        on(1, notify(0, number=1)),
        on(2, wait("eq", mark=NOTE), notify(0, number=1)),
    )


def test_a_block_of_a_later_wave_cannot_be_waited_for():
    last = "%core = tile.core_id\n%cores = tile.core_count\n%next = arith.addi %core, %c1 : index"
    is_last = "%is_last = arith.cmpi eq, %next, %cores : index\nscf.if %is_last {"
    source = source_of(on(0, last, is_last, notify(0), "}", wait()))
    simulate(tileopt.compile(source, target=None, ranks=3, cores=48))
    with pytest.raises(tileopt.SimulationError, match="47 more of its rank's cores"):
        simulate(tileopt.compile(source, target=None, ranks=3, cores=49))


@LEVELS
def test_roots_and_peers(target):
    send = "pto.tbroadcast(%g, %x : !g, !t)"
    disagree = on(0, group("y", "c0") + NOTE, send), on(1, group("y", "c2") + ERROR, send)
    fails(target, "disagree on the root: rank 1 names 2, and rank 0 names 0", *disagree)
    fails(target, "the root must be from 0 to 2, found 3", group("y", "ranks") + ERROR, send)
    beyond = "%far = pto.peer_view %y[%ranks] : !t" + ERROR
    fails(target, "a peer must be from 0 to 2, found 3", beyond, put("far", "x"))
    broadcast = on(1, send + ERROR)
    fails(target, r"only the root may .* rank 0 \(on core 0 of rank 1", group("y", "c0"), broadcast)


@LEVELS
def test_the_last_event_completes_the_earlier_ones(target):
    get = "%x2 = pto.peer_view %x[%c2] : !t", start("b", "z", "x2", "tget_async")
    sender = on(0, SESSION, start("a", "y1", "x"), *get, finish("b"), put("y", "z"), notify(1))
    x, y, z = run(target, sender, on(1, wait(), put("z", "y")))
    np.testing.assert_array_equal([y[0], z[1]], [x[2], x[0]])


@LEVELS
def test_transfers_under_way(target):
    begin = start("a", "y1", "x")
    early = on(0, SESSION, begin + NOTE, put("x", "z") + ERROR, finish("a"))
    fails(target, "writes %x before the event of a transfer that reads it completes", early)
    fails(target, "ends without waiting for the event", on(0, SESSION, begin + ERROR))
    tested = on(0, SESSION, begin + ERROR, finish("a", "test"))
    fails(target, "ends without waiting for the event", tested)
    sender = on(0, SESSION, begin + NOTE, notify(1, mark=NOTE), finish("a"))
    fails(target, "before its event completes", sender, on(1, wait(), put("z", "y") + ERROR))


@LEVELS
def test_polling_an_event_completes_it(target):
    loop = "scf.for %n = %c0 to %c2 step %c1 {", finish("a", "test")
    then = "scf.if %test_a {", notify(1), "}}"
    sender = on(0, SESSION, start("a", "y1", "x"), *loop, *then)
    x, _, z = run(target, sender, on(1, wait(), put("z", "y")))
    np.testing.assert_array_equal(z[1], x[0])
