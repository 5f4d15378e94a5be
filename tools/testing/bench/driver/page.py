# SPDX-License-Identifier: GPL-2.0-only
"""Refreshing the manual's page, between its comments ".. begin NAME" and ".. end"."""

import re
from pathlib import Path

import chart
import tables
from cells import KIB, Cell
from results import Results

MANUAL = Path(__file__).resolve().parents[4] / "Documentation"


def is_plain(cell: Cell) -> bool:
    """Leave out the cells that only the goals on scaling need."""
    return cell.depth in (1, 32) and cell.layout != "gaps" and cell.connections == 1


def has_counts_shown(cell: Cell) -> bool:
    if cell.depth > 1:
        return cell.size == 0 and cell.contender in ("rchunk", "rchunk-more", "sunrpc")
    return (cell.size != 64 * KIB
            and cell.contender in ("verbs", "rchunk", "sunrpc", "nfs-stock", "nfs-rchunk")
            and not (cell.contender.startswith("nfs") and cell.size == 0))


def sections(results: Results) -> dict[str, str]:
    return {
        "about": f"Linux {results.about['kernel']}, QEMU {results.about['qemu']}.\n",
        "goals": tables.verdicts(results),
        "misses": tables.misses(results),
        "instructions": tables.instructions(results, is_plain),
        "added": tables.added(results, is_plain),
        "counts": tables.counts(results, has_counts_shown),
        "wall time": tables.wall_time(results),
        "memory": tables.memory(results),
    }


def refresh(results: Results) -> None:
    page = MANUAL / "performance.rst"
    texts = {name: text or "This run has no such figures.\n"
             for name, text in sections(results).items()}
    page.write_text(re.sub(r"^\.\. begin ([^\n]+)\n.*?^\.\. end$",
                           lambda found: f".. begin {found[1]}\n\n{texts[found[1]]}\n.. end",
                           page.read_text(), flags=re.DOTALL | re.MULTILINE))
    results.save(MANUAL / "performance.json")
    (MANUAL / "performance.svg").write_text(chart.draw(results))
