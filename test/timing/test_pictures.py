"""`tile-run --trace` and `--html`, the same from a `Report`, and progress on a terminal."""

import dataclasses
import io
import json
import linecache
import pickle
import re
import sys
from collections import Counter, defaultdict
from html.parser import HTMLParser
from itertools import combinations, pairwise
from pathlib import Path
from threading import Event

import numpy as np
import pytest

import tileopt
from support import ROOT
from tileopt.sim.run import Simulator
from tileopt.tools import opt, progress, run

ADD = str(ROOT / "examples" / "add.mlir")
SHAPES = [*["512x4096"] * 3, "--cores", "2"]
COUNTED = """!t = memref<1024xf32, #tile.space<ub>>
func.func @k(%n: memref<1xi32>) attributes {tile.kernel, tile.cores = 2} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %one = arith.constant 1.0 : f32
  %t = memref.alloc() : !t
  %loaded = memref.load %n[%c0] : memref<1xi32>
  %trips = arith.index_cast %loaded : i32 to index
  scf.for %i = %c0 to %trips step %c1 {
    tile.fill ins(%one : f32) outs(%t : !t) // HERE
  }
  func.return
}
"""
THRICE = np.array([3], np.int32)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def data_of(page):
    return json.loads(re.search('type="application/json">(.*?)</script', page, re.S)[1])


def triples(numbers):
    return zip(*[iter(numbers)] * 3, strict=True)


def bars(data, core, pipe):
    end = 0
    for gap, length, op in triples(core["pipes"][pipe]):
        assert gap >= 0 and length >= 0
        end += gap + length
        yield end - length, end, data["ops"][op][1]


def lives(data, core):
    return [(start, start + n, data["buffers"][i]) for start, n, i in triples(core["lives"])]


def text_of(data, line):
    file, number = data["lines"][line]
    return dict(data["files"][file]["lines"])[number]


def texts_on(data, pipe):
    return {text_of(data, line) for *_, line in bars(data, data["cores"][0], pipe)}


@pytest.fixture(scope="module", params=["ascendc", "c-api", "pto"])
def attention(request):
    kernel = tileopt.compile(ROOT / "examples" / "attention.mlir", target=request.param, cores=1)
    return kernel.time((128, 128), (384, 128), (384, 128), (128, 128), 0.1)


def test_the_trace_has_a_track_for_each_pipe_which_adds_up_to_its_busy_time(attention):
    events = json.loads(attention.to_trace())["traceEvents"]
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"].endswith("_name")}
    tracks = defaultdict(list)
    for event in (e for e in events if e["ph"] == "X"):
        tracks[names[event["pid"]], names[event["tid"]]].append(event)
        assert re.search(r"attention\.mlir:\d+$", event["args"]["source"])
    assert {core for core, _ in tracks} == {"cube 0", "vector 0", "vector 1"}
    busy = Counter()
    for (core, pipe), slices in tracks.items():
        assert all(a["ts"] + a["dur"] <= b["ts"] + 1e-9 for a, b in pairwise(slices))
        unit = core.split()[0]
        busy[f"{unit}.{pipe}"] += sum(s["dur"] for s in slices) / (1 + (unit == "vector"))
    assert busy == pytest.approx(attention.busy_us, abs=0.02)


def test_the_page_agrees_with_the_report_and_names_the_lines(attention):
    data, busy = data_of(attention.to_html()), Counter()
    assert data["report"] == json.loads(attention.to_json())
    for core in data["cores"]:
        assert core["cut"] is None and core["block"] == 0
        unit = core["name"].split()[0]
        for pipe in core["pipes"]:
            total = sum(end - start for start, end, _ in bars(data, core, pipe))
            busy[f"{unit}.{pipe}"] += total / data["ticks"] / (1 + (unit == "vector"))
    assert busy == pytest.approx(attention.busy_us, abs=0.005)
    assert [text.split()[0] for text in texts_on(data, "M")] == ["tile.mma"] * 2


def test_buffers_fit_and_share_bytes_only_within_one_instruction(attention):
    data = data_of(attention.to_html())
    assert {b["memory"] for b in data["buffers"]} == {"ub", "l1", "l0a", "l0b", "l0c"}
    assert all(
        0 < b["address"] + b["bytes"] <= data["capacities"][b["memory"]] for b in data["buffers"]
    )
    for core in data["cores"]:
        spans = {bar[:2] for pipe in core["pipes"] for bar in bars(data, core, pipe)}
        for (s, e, a), (t, f, b) in combinations(lives(data, core), 2):
            is_apart = not -a["bytes"] < a["address"] - b["address"] < b["bytes"]
            if a["memory"] == b["memory"] and not is_apart and max(s, t) < min(e, f):
                assert (max(s, t), min(e, f)) in spans
    products = [b for *_, b in lives(data, data["cores"][0]) if b["name"] == "%qk"]
    assert len(products) == 4 and "%qk = memref.alloc" in text_of(data, products[0]["line"])


@pytest.mark.parametrize(("target", "kind"), [("ascendc", "queue"), ("pto", "double buffer")])
def test_slots_take_turns_and_live_from_the_load_to_the_add(target, kind):
    data = data_of(tileopt.compile(ADD, target=target, cores=1).time(*[(512, 4096)] * 3).to_html())
    [core] = data["cores"]
    found = lives(data, core)
    own = [life for life in found if life[2]["line"] == found[0][2]["line"]]
    assert [b["kind"] for *_, b in own[:4]] == [f"slot {n} of a {kind}" for n in (0, 1, 0, 1)]
    assert [life[0] for life in own] == [bar[0] for bar in bars(data, core, "MTE2")][::2]
    assert [life[1] for life in own] == [bar[1] for bar in bars(data, core, "V")]


@pytest.mark.parametrize(
    ("flags", "word"), [([], "ascendc.add"), (["--mlir-print-debuginfo"], "tile.add")]
)
def test_lowered_input_shows_the_file_that_its_locations_name(flags, word):
    assert opt.main([ADD, "--lower-to-ascendc", "-o", "low.mlir", *flags]) == 0
    assert run.main(["low.mlir", *SHAPES, "--html", "p.html", "--trace", "t.json"]) == 0
    assert [word in text for text in texts_on(data_of(Path("p.html").read_text()), "V")] == [True]
    assert json.loads(Path("t.json").read_text())["otherData"]["times"] == "modelled"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("front.py", "T.fill(t, 1)"),
        ("<cell>", "in a cell"),
        ("notes.txt", None),
        ("gone.py", None),
        ("<string>", None),
    ],
)
def test_only_sources_are_read_from_locations(name, shown, monkeypatch):
    for file in ("front.py", "notes.txt"):
        Path(file).write_text("# filler\n" * 1500 + "T.fill(t, 1)\n")
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, ["in a cell\n"] * 1501, "<cell>"))
    line = 2 if name == "<string>" else 1501
    kernel = tileopt.compile(COUNTED.replace("// HERE", f'loc("{name}":{line}:1)'))
    data = data_of(kernel.time(THRICE).to_html())
    assert texts_on(data, "V") == {shown}
    assert max(len(file["lines"]) for file in data["files"]) < 20


def test_user_text_cannot_break_the_page_and_nothing_is_fetched():
    odd = "</script><!--<script><img src=x>/*DATA*/ & \u2028 \u6f22"
    source = COUNTED.replace("HERE", odd).replace("@k", '@"</title><b>"')
    page, tags = tileopt.compile(source, target=None).time(THRICE).to_html(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.extend([tag, *dict(attributes)])
    parser.feed(page)
    assert tags.count("script") == 2 and not {"img", "b", "src", "href"} & set(tags)
    assert page.isascii() and "://" not in page and "innerHTML" not in page
    data = data_of(page)
    assert texts_on(data, "V").pop().endswith(odd) and data["report"]["kernel"] == "</title><b>"


def test_a_long_run_is_cut_and_says_so(monkeypatch):
    assert run.main([ADD, *SHAPES, "--html", "whole.html", "--report", "whole.json"]) == 0
    monkeypatch.setattr(run, "INTERVALS", 120)
    assert run.main([ADD, *SHAPES, "--html", "cut.html", "--trace", "t.json"]) == 0
    whole, cut = (data_of(Path(f"{name}.html").read_text()) for name in ("whole", "cut"))
    assert cut["report"] == json.loads(Path("whole.json").read_text())
    assert [sum(map(len, c["pipes"].values())) // 3 for c in cut["cores"]] == [80, 40]
    for full, core in zip(whole["cores"], cut["cores"], strict=True):
        missing = {p: list(bars(whole, full, p))[len(b) // 3 :] for p, b in core["pipes"].items()}
        *_, (_, issued, _) = bars(cut, core, "S")
        assert issued <= core["cut"] <= min(later[0][0] for later in missing.values())
        assert core["dropped"] == sum(len(later) for p, later in missing.items() if p != "S")
    assert Path("t.json").read_text().count("later instructions are left out") == 2


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["--html", "gone/p.html"], 2),
        (["--html", "."], 2),
        (["--html", "t.json"], 2),
        (["--html", "p.html", "--max-steps", "2"], 1),
    ],
)
def test_a_failed_run_changes_no_file(words, code):
    for name in ("r.json", "t.json"):
        Path(name).write_text("kept")
    assert run.main([ADD, *SHAPES, "--report", "r.json", "--trace", "t.json", *words]) == code
    assert {p.name: p.read_text() for p in Path().iterdir()} == {"r.json": "kept", "t.json": "kept"}


def test_a_report_is_plain_data_and_draws_the_arrays_as_they_were():
    report = tileopt.compile(COUNTED).time(trips := THRICE.copy())
    trips[0] = 9
    data = data_of(report.to_html())
    assert len(list(bars(data, data["cores"][0], "V"))) == 3
    assert list(dataclasses.asdict(report)) == ["kernel", "soc", "time_us", "busy_us"]
    copy = pickle.loads(pickle.dumps(report))
    assert copy == report
    with pytest.raises(ValueError, match="only its figures"):
        copy.to_html()


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.has_figures = Event()

    def isatty(self):
        return True

    def write(self, text):
        if ": " in text:
            self.has_figures.set()
        return super().write(text)


def test_progress_is_drawn_on_a_terminal_and_then_erased(monkeypatch):
    with progress.status_line("timing", "{}") as update:
        assert update is None
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(progress, "PERIOD", 0.001)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    simulate = Simulator.run

    def slow(*arguments, **options):
        results = simulate(*arguments, **options)
        terminal.has_figures.clear()
        assert terminal.has_figures.wait(60)
        terminal.has_figures.clear()
        assert terminal.has_figures.wait(60)
        return results

    monkeypatch.setattr(Simulator, "run", slow)
    Path("k.mlir").write_text(COUNTED)
    np.save("n.npy", THRICE)
    assert run.main(["k.mlir", "n.npy"]) == 0
    shown = terminal.getvalue()
    assert re.search(r"\rsimulating for \d+ s: 2 of 2 cores done, 6 steps\r +\r$", shown)
