"""Gives a buffer a fresh allocation wherever its contents are dead.

After this an allocation lies in the innermost block that its contents never leave, so placement
and queues can take a buffer's lifetime from its first use to its last.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from xdsl.dialects import func, memref, scf
from xdsl.ir import Block, Operation, SSAValue

from tileopt.dialects.effects import Mode, accesses, is_view, root_of, roots_of
from tileopt.dialects.kernel import address_of, walk
from tileopt.passes.builder import clone_before, redirect


@dataclass(frozen=True)
class _Use:
    op: Operation
    path: tuple[Operation, ...]
    """The ops around `op` and then `op`, outermost first, from the allocation's block on."""
    reads: bool
    overwrites: bool


def renew_buffers(kernel: func.FuncOp) -> None:
    uses: dict[SSAValue, list[_Use]] = {}
    for op in walk(kernel):
        if isinstance(op, memref.AllocOp) and address_of(op) is None:
            uses[op.memref] = []
        if is_view(op) or not (roots := roots_of(op)):
            continue
        touched = list(accesses(op))
        for root in roots:
            if root in uses:
                own = [access for access in touched if root_of(access.buffer) is root]
                reads = not own or any(Mode.READ in access.mode for access in own)
                whole = any(access.overwrites and access.buffer is root for access in own)
                uses[root].append(_Use(op, _path(op, root), reads, whole))
    for root, found in uses.items():
        for anchor, version in _versions(found, 0):
            if len(version) < len(found) or anchor is not found[0].path[0]:
                _reallocate(root, anchor, version)


def _path(op: Operation, root: SSAValue) -> tuple[Operation, ...]:
    assert isinstance(root.owner, Operation)
    path = [op]
    while path[-1].parent is not root.owner.parent and (outer := path[-1].parent_op()) is not None:
        path.append(outer)
    return tuple(reversed(path))


def _by_statement(uses: Sequence[_Use], depth: int) -> dict[Operation, list[_Use]]:
    groups: dict[Operation, list[_Use]] = {}
    for use in uses:
        groups.setdefault(use.path[depth], []).append(use)
    return groups


def _by_block(uses: Sequence[_Use], depth: int) -> list[list[_Use]]:
    groups: dict[Block | None, list[_Use]] = {}
    for use in uses:
        groups.setdefault(use.path[depth].parent, []).append(use)
    return list(groups.values())


def _summary(statement: Operation, uses: Sequence[_Use], depth: int) -> tuple[bool, bool]:
    """Whether a statement may read what the buffer held, and whether it surely overwrites it."""
    if not isinstance(statement, scf.ForOp | scf.IfOp):
        if statement.regions:
            return True, False
        return uses[0].reads, uses[0].overwrites
    arms: list[tuple[bool, bool]] = []
    for block in _by_block(uses, depth + 1):
        inner = (_summary(op, us, depth + 1) for op, us in _by_statement(block, depth + 1).items())
        arms.append(next(filter(any, inner), (False, False)))
    return any(reads for reads, _ in arms), len(arms) == 2 and all(kills for _, kills in arms)


def _versions(uses: Sequence[_Use], depth: int) -> list[tuple[Operation, list[_Use]]]:
    """Groups of uses that pass no contents to one another, each with the op that starts it."""
    runs: list[list[tuple[Operation, list[_Use], bool]]] = []
    live = False
    for statement, own in reversed(_by_statement(uses, depth).items()):
        reads, overwrites = _summary(statement, own, depth)
        if not live:
            runs.append([])
        runs[-1].append((statement, own, reads))
        live = reads or (live and not overwrites)
    versions: list[tuple[Operation, list[_Use]]] = []
    for run in reversed(runs):
        first, own, reads = run[-1]
        if len(run) == 1 and first.regions and not reads:
            for block in _by_block(own, depth + 1):
                versions += _versions(block, depth + 1)
        else:
            versions.append((first, [use for _, part, _ in reversed(run) for use in part]))
    return versions


def _reallocate(root: SSAValue, anchor: Operation, uses: Sequence[_Use]) -> None:
    assert isinstance(root.owner, Operation)
    fresh = clone_before(root.owner, anchor)
    for use in uses:
        redirect(use.op, root, fresh)
