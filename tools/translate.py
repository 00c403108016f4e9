"""Print kernels as C++. Whatever lowering they still need is done first."""

from __future__ import annotations

import argparse
import json
from collections.abc import Sequence

from tileopt import program
from tileopt.dialects.kernel import TARGETS, kernels
from tileopt.emit.file import translate
from tileopt.tools.shell import make_parser, read_source, run_command, write_outputs


def _main(options: argparse.Namespace) -> int:
    source = read_source(options.input)
    with source.quoted():
        module = program.load(source, options.soc, options.cores, options.disable)
        if not kernels(module):
            program.select(module, source, None)
        program.lower(module, options.to)
        cpp, facts = translate(module)
    outputs = {options.launch_json: json.dumps(facts, indent=2) + "\n", options.output: cpp}
    write_outputs({name: text.encode() for name, text in outputs.items() if name is not None})
    return 0


def main(argv: Sequence[str] | None = None) -> int:
    parser = make_parser("tile-translate", __doc__)
    add = parser.add_argument
    add("input", nargs="?", default="-", help="an MLIR file (default: standard input)")
    add("-o", dest="output", default="-", metavar="FILE", help="default: standard output")
    add("--to", choices=TARGETS, help=f"the target for tile-level input (default: {TARGETS[0]})")
    add("--launch-json", metavar="FILE", help="also write the facts for a launch, as JSON")
    options = parser.parse_args(argv)
    if options.launch_json == options.output:
        parser.error("--launch-json and -o must name different files")
    return run_command(parser, lambda: _main(options))
