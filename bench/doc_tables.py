"""Lets a study write its own table in the manual, under the line `<!-- table: NAME -->`."""

import re
from collections.abc import Sequence
from pathlib import Path

RESULTS = Path(__file__).resolve().parents[1] / "docs" / "results"


def line_of(cells: Sequence[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |\n"


class DocTable:
    """Prints rows as they come. With `write`, each also replaces the page's row that has the same first cell, or is
    added at the end, so that a long study can be run a row at a time."""

    def __init__(self, page: str, name: str, header: Sequence[str], write: bool) -> None:
        self.page = RESULTS / page if write else None
        self.place = re.compile(rf"^(<!-- table: {re.escape(name)} -->\n)((?:\|.*\n)*)", re.MULTILINE)
        self.head = line_of(header) + "|---" * len(header) + "|\n"
        if self.page and not self.place.search(self.page.read_text()):
            raise SystemExit(f"{self.page} has no table called {name!r}")
        print(f"\n{name}\n\n{self.head}", end="", flush=True)

    def add(self, *cells: object) -> None:
        print(line_of(cells), end="", flush=True)
        if self.page:
            self.page.write_text(self.place.sub(lambda old: old[1] + self.merged(old[2], cells), self.page.read_text()))

    def merged(self, old: str, cells: Sequence[object]) -> str:
        lines = old.splitlines(keepends=True)[2:] if old.startswith(self.head) else []
        rows = {line.split("|")[1]: line for line in [*lines, line_of(cells)]}
        return self.head + "".join(rows.values())
