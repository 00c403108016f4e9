"""Print kernels as C++. Whatever lowering they still need is done first."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from tileopt import program
from tileopt.dialects.kernel import TARGETS, kernels
from tileopt.emit.file import to_cpp
from tileopt.tools.shell import make_parser, read_source, run_command, write_output


def _main(options: argparse.Namespace) -> int:
    source = read_source(options.input)
    with source.quoted():
        module = program.load(source, options.soc, options.cores)
        if not kernels(module):
            program.select(module, source, None)
        program.lower(module, options.to)
        write_output(options.output, to_cpp(module).encode())
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser("tile-translate", __doc__)
    add = parser.add_argument
    add("input", nargs="?", default="-", help="an MLIR file (default: standard input)")
    add("-o", dest="output", default="-", metavar="FILE", help="default: standard output")
    add("--to", choices=TARGETS, help=f"the target for tile-level input (default: {TARGETS[0]})")
    options = parser.parse_args(argv)
    return run_command(parser, lambda: _main(options))
