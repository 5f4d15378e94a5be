# SPDX-License-Identifier: GPL-2.0-only
"""The figures of a run: parsed from the guests' output, and kept as JSON."""

import json
import math
from pathlib import Path
from typing import Any, Optional

from cells import Cell

Figures = dict[str, Any]


class Results:
    def __init__(self) -> None:
        self.about: dict[str, str] = {}
        self.cells: dict[Cell, Figures] = {}
        self.memory: list[Figures] = []

    def get(self, cell: Cell, name: str = "instructions") -> Optional[Any]:
        return self.cells.get(cell, {}).get(name)

    def having(self, name: str) -> list[Cell]:
        return [cell for cell, figures in self.cells.items() if name in figures]

    def add_lines(self, lines: list[str]) -> None:
        for line in lines:
            self.add_line(line)

    def add_line(self, line: str) -> None:
        """Take in a line of NAME=VALUE words."""
        words: Figures = {}
        for name, _, value in (word.partition("=") for word in line.split()):
            if value.lstrip("-").isdigit():
                # Two static functions of a profile may have one name.
                words[name] = words.get(name, 0) + int(value)
            else:
                words[name] = value
        meter = words.pop("meter")
        if meter == "memory":
            self.memory.append(words)
        else:
            cell = Cell(*(words.pop(field) for field in Cell._fields))
            old, new = self.cells.setdefault(cell, {}), per_call(meter, words)
            if meter != "latency" or new["wall_ns"] < old.get("wall_ns", math.inf):
                old.update(new)

    def save(self, path: Path) -> None:
        """Write a cell to a line, which keeps the differences between two runs readable."""
        def lines(rows: list[Figures]) -> str:
            return "[\n" + ",\n".join(json.dumps(row) for row in rows) + "\n]"

        cells = [cell._asdict() | self.cells[cell] for cell in sorted(self.cells)]
        path.write_text(f'{{"about": {json.dumps(self.about)},\n"cells": {lines(cells)},\n'
                        f'"memory": {lines(self.memory)}}}\n')

    @classmethod
    def load(cls, path: Path) -> "Results":
        saved = json.loads(path.read_text())
        results = cls()
        results.about, results.memory = saved["about"], saved["memory"]
        for row in saved["cells"]:
            results.cells[Cell(*(row.pop(field) for field in Cell._fields))] = row
        return results


def per_call(meter: str, words: Figures) -> Figures:
    calls, elapsed, busy = words.pop("calls"), words.pop("ns"), words.pop("busy_ns")
    if meter == "time":
        return {"instructions": busy}
    if meter == "latency":
        return {"wall_ns": elapsed, "wall_calls": calls} | words
    if meter == "count":
        return {name: round(total / calls, 3) for name, total in words.items()}
    return {"samples": {name.lstrip("@"): samples for name, samples in words.items()}}
