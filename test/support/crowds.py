"""Buffers with random sizes and lifetimes that come close to filling UB."""

import random

KIB = 1024


def crowd(seed, count=40, limit=176 * KIB, grain=KIB, longest=20):
    """(bytes, first step, last step) of each buffer. Those that would pass `limit` are redrawn."""
    rng = random.Random(seed)
    while True:
        live, found = [0] * (2 * count), []
        for _ in range(50 * count):
            size = rng.randrange(4 * KIB, 48 * KIB + 1, grain)
            start = rng.randrange(len(live) - 1)
            end = min(start + rng.randint(1, longest), len(live) - 1)
            if max(live[start : end + 1]) + size <= limit:
                live[start : end + 1] = [held + size for held in live[start : end + 1]]
                found.append((size, start, end))
                if len(found) == count:
                    return found


def crowded_kernel(buffers):
    """Loads each buffer from its part of `%x` at its first step, and stores it at its last."""
    tensor = f"memref<{sum(size for size, _, _ in buffers) // 4}xf32>"
    lines, events, offset = [], [], 0
    for i, (size, start, end) in enumerate(buffers):
        tile = f"memref<{size // 4}xf32, #tile.space<ub>>"
        lines += [f"%o{i} = arith.constant {offset} : index", f"%t{i} = memref.alloc() : {tile}"]
        events.append((start, 0, f"tile.copy %x[%o{i}] to %t{i} : {tensor}, {tile}"))
        events.append((end, 1, f"tile.copy %t{i} to %y[%o{i}] : {tile}, {tensor}"))
        offset += size // 4
    head = f"func.func @crowd(%x: {tensor}, %y: {tensor})"
    head += " attributes {tile.kernel, tile.cores = 1} {"
    return "\n".join([head, *lines, *(text for _, _, text in sorted(events)), "func.return", "}"])
