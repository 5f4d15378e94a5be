# SPDX-License-Identifier: GPL-2.0-only
"""The project's goals, set against what a run measured."""

from typing import Callable, Iterator, NamedTuple, Optional

import cells
from cells import KIB, MIB, Cell
from results import Results


class Finding(NamedTuple):
    """One figure that a goal limits. A ratio of instructions names its two cells."""
    figure: float
    where: str
    pair: Optional[tuple[Cell, Cell]] = None


class Verdict(NamedTuple):
    goal: str
    provider: str
    limit: float
    findings: list[Finding]

    def worst(self) -> Finding:
        return max(self.findings, key=lambda finding: finding.figure)

    def missed(self) -> int:
        return sum(finding.figure > self.limit for finding in self.findings)


class Ratio(NamedTuple):
    """A limit, for rxe and for siw, on each contender's instructions over its reference's."""
    goal: str
    limits: tuple[float, float]
    references: dict[str, str]
    covers: Callable[[Cell], bool]


OWN = {"rchunk": "sunrpc", "rchunk-atomic": "sunrpc", "rchunk-more": "sunrpc"}
NFS = {"nfs-rchunk": "nfs-stock"}

AGAINST_STOCK = (
    Ratio("Own API / sunrpc, up to 4 KiB", (0.60, 0.50), OWN, lambda cell: cell.size <= 4 * KIB),
    Ratio("NFS / stock, 4 KiB", (0.80, 0.70), NFS, lambda cell: cell.size == 4 * KIB),
    Ratio("NFS / stock, 1 MiB read", (0.95, 0.60), NFS,
          lambda cell: cell.size == MIB and cell.op == "read"),
)


def is_other(cell: Cell) -> bool:
    return not any(cell.contender in ratio.references and ratio.covers(cell)
                   for ratio in AGAINST_STOCK)


RATIOS = (
    Ratio("Own API / verbs, depth 1", (1.10, 1.10),
          {"rchunk": "verbs", "rchunk-atomic": "verbs-atomic"}, lambda cell: cell.depth == 1),
    *AGAINST_STOCK,
    Ratio("Any other cell / stock", (1.03, 1.03), OWN | NFS, is_other),
    Ratio("rchunk_svc / stock", (1.03, 1.03), {"nfs-mixed": "nfs-stock"}, lambda cell: True),
)


def compare(results: Results, cell: Cell, reference: Cell, scale: int = 1) -> Iterator[Finding]:
    if results.get(cell) and results.get(reference):
        yield Finding(results.get(cell) / results.get(reference) / scale,
                      f"{cell.contender}, {cell.work()}", (cell, reference))


def of_ratios(results: Results, provider: str) -> Iterator[Verdict]:
    for ratio in RATIOS:
        yield Verdict(ratio.goal, provider, ratio.limits[cells.NETWORKED.index(provider)], [
            finding for cell in results.cells
            if cell.provider == provider and cell.contender in ratio.references
            and ratio.covers(cell)
            for finding in compare(results, cell, cell.by(ratio.references[cell.contender]))])


def of_batching(results: Results, provider: str) -> Iterator[Verdict]:
    inline = [cell for cell in results.having("client_send_posts")
              if (cell.provider, cell.contender, cell.depth) == (provider, "rchunk-more", 32)
              and cell.size <= 4 * KIB]
    for goal, name in (("Doorbells", "client_send_posts"),
                       ("Send completions", "client_send_completions")):
        yield Verdict(f"{goal} per call, with MORE", provider, 0.25,
                      [Finding(results.get(cell, name), cell.work()) for cell in inline])


def of_scaling(results: Results, provider: str) -> Iterator[Verdict]:
    for what, pairs in cells.scaling(provider).items():
        yield Verdict(f"10 times the {what}", provider, 1.15, [
            finding for few, many in pairs
            for finding in compare(results, many, few, 10 if what == "segments" else 1)])


def of_memory(results: Results, provider: str) -> Iterator[Verdict]:
    rows = {row["contender"]: row for row in results.memory
            if row["provider"] == provider and row["after"] == "call"}
    yield Verdict("Memory / stock, after one call", provider, 1.00, [
        Finding(rows["rchunk"][end] / rows["sunrpc"][end], end)
        for end in ("client", "server") if rows])


def judge(results: Results) -> list[Verdict]:
    """Return a verdict on each goal for which there are figures."""
    return [verdict for provider in cells.NETWORKED
            for source in (of_ratios, of_batching, of_scaling, of_memory)
            for verdict in source(results, provider) if verdict.findings]


def to_profile(results: Results) -> list[tuple[Cell, Cell]]:
    """Return the worst cell of each goal that was missed, with its reference."""
    pairs = (verdict.worst().pair for verdict in judge(results) if verdict.missed())
    return list(dict.fromkeys(pair for pair in pairs if pair))
