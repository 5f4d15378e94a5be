# SPDX-License-Identifier: GPL-2.0-only
"""What is measured: the cells of the benchmark, and how many calls each needs."""

from itertools import product
from typing import Iterable, Iterator, NamedTuple

KIB = 1024
MIB = 1024 * KIB

# Only the first two can join two guests, and the goals are theirs.
NETWORKED = ("rxe", "siw")
PROVIDERS = (*NETWORKED, "simnic")
CONTENDERS = ("verbs", "verbs-atomic", "rchunk", "rchunk-atomic", "rchunk-more", "sunrpc",
              "sunrpc-tuned", "nfs-stock", "nfs-mixed", "nfs-rchunk")
OPS = ("empty", "read", "write")
SIZES = (0, 4 * KIB, 64 * KIB, MIB)
DEPTHS = (1, 32)
LAYOUTS = ("scattered", "contiguous", "gaps")

# With the layout "gaps", the bytes in each segment: the module's BENCH_PIECE.
PIECE = KIB

# The host disturbs wall time, so the contenders take turns, and the quickest pass counts.
WALL_PASSES = 3


class Cell(NamedTuple):
    provider: str
    contender: str
    op: str
    size: int
    depth: int = 1
    layout: str = "scattered"
    connections: int = 1

    def work(self) -> str:
        """Describe all but the provider and the contender."""
        unit, name = (MIB, "MiB") if self.size and self.size % MIB == 0 else (KIB, "KiB")
        words = [f"{self.size / unit:g} {name} {self.op}" if self.size else "empty"]
        words += [f"depth {self.depth}"] if self.depth > 1 else []
        words += [self.layout] if self.layout != "scattered" else []
        words += [f"{self.connections} connections"] if self.connections > 1 else []
        return ", ".join(words)

    def by(self, contender: str) -> "Cell":
        return self._replace(contender=contender)

    def is_possible(self) -> bool:
        return ((self.op == "empty") == (self.size == 0)
                and (self.layout != "gaps" or self.contender.startswith("rchunk"))
                and (self.layout != "contiguous" or self.size > 4 * KIB)
                and (self.contender != "rchunk-more" or self.depth > 1)
                and (self.connections == 1 or self.contender in ("rchunk", "rchunk-atomic",
                                                                 "sunrpc", "sunrpc-tuned"))
                and not (self.contender.startswith("nfs") and self.op == "empty"
                         and self.depth > 1))


def matrix(*axes: Iterable) -> list[Cell]:
    """Return each possible cell whose fields come from the axes, in the fields' order."""
    return [cell for cell in map(Cell._make, product(*axes)) if cell.is_possible()]


def is_heavy(cell: Cell) -> bool:
    return cell.size * cell.depth > 4 * MIB


def scaling(provider: str) -> dict[str, list[tuple[Cell, Cell]]]:
    """Return pairs of cells, of which the second has ten times as much of something."""
    small = matrix([provider], ["rchunk"], OPS, (0, 4 * KIB), [1], ["scattered"], [1])
    gaps = matrix([provider], ["rchunk"], OPS, [16 * PIECE], [1], ["gaps"], [1])
    return {
        "depth": [(cell._replace(depth=12), cell._replace(depth=120)) for cell in small],
        "segments": [(cell, cell._replace(size=10 * cell.size)) for cell in gaps],
        "connections": [(cell._replace(depth=20, connections=2),
                         cell._replace(depth=20, connections=20)) for cell in small],
    }


def standard(provider: str) -> list[Cell]:
    """Return the full run's cells, less the costly ones that would say nothing new."""
    cells = matrix([provider], CONTENDERS, OPS, SIZES, DEPTHS, LAYOUTS[:2], [1])
    return [cell for cell in cells
            if not (cell.layout == "contiguous" and cell.depth > 1)
            and not (is_heavy(cell) and cell.contender.endswith(("atomic", "more", "tuned")))]


def full(provider: str) -> dict[str, list[Cell]]:
    """Return the cells of each meter."""
    cells = standard(provider)
    light = [cell for cell in cells if not is_heavy(cell)]
    return {
        "time": cells + [cell for pairs in scaling(provider).values()
                         for pair in pairs for cell in pair],
        "count": [cell for cell in light if cell.layout == "scattered"
                  and (cell.depth == 1 or cell.size <= 4 * KIB)],
        "latency": [cell for cell in light if cell.layout == "scattered"
                    and cell.contender in ("verbs", "rchunk", "sunrpc", "nfs-stock", "nfs-rchunk")
                    and (cell.depth == 1 or cell.size <= 4 * KIB)],
    }


def smoke(provider: str) -> dict[str, list[Cell]]:
    """Return an inline and a chunked transfer for each contender, and a cell for each meter."""
    def some(contenders: Iterable[str], sizes: Iterable[int]) -> list[Cell]:
        return matrix([provider], contenders, OPS, sizes, [2], ["scattered"], [1])

    return {"time": some(CONTENDERS, (4 * KIB, 16 * KIB)), "count": some(["rchunk"], [0]),
            "profile": some(["rchunk"], [0])}


def rounds(meter: str, cell: Cell) -> tuple[int, int, int]:
    """Return the calls that warm up, the calls in a batch, and the number of batches.

    A batch of small calls is a multiple of any interval at which Sends are signalled, and
    lasts several timer ticks. A connection has all of its buffers after 24 calls.
    """
    if cell.size <= 4 * KIB:
        calls = max(256, 4 * cell.depth)
        warm = max(128, 8 * cell.depth, 32 * cell.connections)
    else:
        calls = max(2, min(16, MIB // cell.size), cell.depth, cell.connections)
        warm = max(calls, 24)
    if meter == "profile":
        # For about 10,000 samples.
        guess = 60_000 + int(cell.size * {"rxe": 9, "siw": 2, "simnic": 0.1}[cell.provider])
        return warm, max(calls, 100_000_000 // guess), 1
    if meter == "latency":
        return max(calls // 4, cell.depth), max(calls // 2, 4), 3
    if meter == "count":
        return warm, max(calls, 16), 1
    return warm, calls, 3


def plan(cells: dict[str, list[Cell]], brief: bool) -> Iterator[str]:
    """Yield the lines of a guest's plan. One line measures all of a cell's operations."""
    for meter, wanted in sorted(cells.items(), key=lambda item: item[0] == "count"):
        groups: dict[Cell, list[str]] = {}
        for cell in sorted(set(wanted), key=lambda c: (CONTENDERS.index(c.contender), c)):
            groups.setdefault(cell._replace(op=""), []).append(f"op={cell.op}")
        for cell, ops in [*groups.items()] * (WALL_PASSES if meter == "latency" else 1):
            warm, calls, batches = (cell.depth, 2 * cell.depth, 1) if brief else rounds(meter, cell)
            yield (f"{meter} {cell.contender} {cell.size} {cell.depth} {cell.layout} "
                   f"{cell.connections} {' '.join(ops)} warm={warm} calls={calls} "
                   f"batches={batches}\n")
