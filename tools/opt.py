"""Run passes on MLIR. Pass flags run in the order given."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from time import perf_counter

from xdsl.passes import ModulePass

from tileopt import program
from tileopt.dialects.diagnostics import TileError, listing
from tileopt.dialects.text import make_context, to_text
from tileopt.dialects.verify import verify
from tileopt.passes.pipelines import PASSES, Pipeline, pass_named
from tileopt.program import Source
from tileopt.tools.expectations import mismatches
from tileopt.tools.shell import make_parser, read_source, run_command, write_outputs

SEPARATOR = "// -----"


def _pipeline(text: str) -> list[str]:
    """The names in `a,b` or `builtin.module(a, func.func(b))`."""
    nesting = r"(?:builtin\.module|func\.func|any)\("
    if len(re.findall(nesting, text)) != text.count(")"):
        raise argparse.ArgumentTypeError(f"unbalanced parentheses in '{text}'")
    names = re.sub(rf"{nesting}|[),]", " ", text).split()
    for name in names:
        if name not in PASSES:
            raise argparse.ArgumentTypeError(
                f"unknown pass '{name}'; there are {listing(PASSES, 'and')}"
            )
    return names


def _parser(with_help: bool) -> argparse.ArgumentParser:
    parser = make_parser("tile-opt", __doc__)
    add = parser.add_argument
    add("input", nargs="?", default="-", help="an MLIR file (default: standard input)")
    add("-o", dest="output", default="-", metavar="FILE", help="default: standard output")
    add(
        "--pass-pipeline",
        "-p",
        dest="passes",
        action="extend",
        type=_pipeline,
        metavar="LIST",
        help="passes by name, as in 'builtin.module(a,b)'",
    )
    for flag, text in {
        "split-input-file": f"treat each part between '{SEPARATOR}' lines as a file",
        "verify-diagnostics": "check errors against expected-error comments",
        "allow-unregistered-dialect": "accept unknown ops in generic form",
        "mlir-print-ir-after-all": "print the IR after each pass, to standard error",
        "mlir-print-op-generic": "print ops in generic form",
        "mlir-print-debuginfo": "print source locations",
        "mlir-timing": "print the time of each pass, to standard error",
    }.items():
        add(f"--{flag}", action="store_true", help=text)
    group = parser.add_argument_group("passes")
    for name in PASSES:
        text = pass_named(name).__doc__ if with_help else None
        group.add_argument(f"--{name}", dest="passes", action="append_const", const=name, help=text)
    return parser


def _parts(text: str, split: bool) -> Iterator[tuple[int, str]]:
    line = 1
    for part in re.split(rf"(?m)^[ \t]*{SEPARATOR}[ \t]*$", text) if split else [text]:
        yield line, part
        line += part.count("\n")


class _Run:
    def __init__(self, options: argparse.Namespace, source: Source):
        self.options, self.source = options, source
        self.seconds: dict[str, float] = {}

    @contextmanager
    def _timed(self, name: str) -> Generator[None]:
        start = perf_counter()
        yield
        self.seconds[name] = self.seconds.get(name, 0) + perf_counter() - start

    def transform(self, part: tuple[int, str]) -> str:
        options = self.options
        style = options.mlir_print_op_generic, options.mlir_print_debuginfo
        with self._timed("parse and verify"):
            unregistered = options.allow_unregistered_dialect
            module = program.load(
                self.source,
                options.soc,
                options.cores,
                options.disable,
                part=part,
                allow_unregistered=unregistered,
            )
        context = make_context(unregistered)

        def apply(kind: type[ModulePass]) -> None:
            with self._timed(kind.name):
                kind().apply(context, module)
            if options.mlir_print_ir_after_all:
                heading = f"// -----// IR Dump After {kind.__name__} ({kind.name}) //----- //"
                print(heading, to_text(module, *style), sep="\n", file=sys.stderr)

        for name in options.passes or ():
            if issubclass(kind := pass_named(name), Pipeline):
                kind.run(module, apply)
            else:
                apply(kind)
        if options.passes:
            with self._timed("verify"):
                verify(module)
        with self._timed("print"):
            return to_text(module, *style)

    def report_times(self) -> None:
        total = sum(self.seconds.values())
        print("Execution time report", file=sys.stderr)
        for name, seconds in (*self.seconds.items(), ("Total", total)):
            print(f"{seconds:9.4f} s {seconds / (total or 1):7.1%}  {name}", file=sys.stderr)


def _main(options: argparse.Namespace) -> int:
    source = read_source(options.input)
    run = _Run(options, source)
    outputs: list[str] = []
    errors: list[TileError] = []
    for part in _parts(source.text, options.split_input_file):
        raised: TileError | None = None
        try:
            outputs.append(run.transform(part))
        except TileError as error:
            raised = error
        with source.quoted():
            errors += (
                mismatches(source.name, *part, raised)
                if options.verify_diagnostics
                else filter(None, [raised])
            )
    for error in errors:
        error.sources = {source.name: source.text}
        print(error, file=sys.stderr)
    if options.mlir_timing:
        run.report_times()
    if not errors or options.output == "-":
        write_outputs({options.output: f"{SEPARATOR}\n".join(outputs).encode()})
    return int(bool(errors))


def main(argv: Sequence[str] | None = None) -> int:
    # MLIR's tools take long options with one dash too.
    words = [
        f"-{w}" if re.match(r"-[a-z]+(-[a-z]+)+(=|$)", w) else w
        for w in (sys.argv[1:] if argv is None else argv)
    ]
    parser = _parser(with_help=not {"-h", "--help"}.isdisjoint(words))
    options = parser.parse_args(words)
    return run_command(parser, lambda: _main(options))
