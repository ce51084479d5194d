"""Fill the tables of docs/results.md from the files in recipes/results."""

import re
from pathlib import Path

import causality_tables
import causes_tables
import departure_tables
import reading_tables
import schema_tables

PAGE = Path(__file__).parents[1] / "docs/results.md"
MODULES = (causality_tables, causes_tables, departure_tables, reading_tables, schema_tables)
TABLES = {name: table for module in MODULES for name, table in vars(module).items()}


def filled_page() -> str:
    """The page, with each `<!-- table: NAME [ARGUMENT] -->` followed by the rows of the function NAME."""

    def table(marker: re.Match) -> str:
        name, *arguments = marker[1].split()
        header, *rows = TABLES[name](*arguments)
        lines = (f"| {' | '.join(map(str, row))} |\n" for row in [header, ["---"] * len(header), *rows])
        return f"<!-- table: {marker[1]} -->\n\n{''.join(lines)}"

    return re.sub(r"<!-- table: (.*?) -->\n(?:\n(?:\|.*\n)+)?", table, PAGE.read_text("utf-8"))


if __name__ == "__main__":
    PAGE.write_text(filled_page(), "utf-8")
