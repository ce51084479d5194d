"""Real reports to try `find_causes` on. None has a passage in the incident corpus."""

import csv
import random
from pathlib import Path

from python_calamine import CalamineWorkbook

from hf_eventdiff.data.corpora.incidents.builder import SPLITS, read_labels, upstream_files
from hf_eventdiff.data.documents import Document

RAILWAY, CONSTRUCTION = "Jamesb380+Train-Accidents--", "safetyhub+OSHA_Acc"
FILED_CAUSES = {"T": "Track", "E": "Equipment", "H": "Human factors", "S": "Signals", "M": "Miscellaneous"}


def railway_reports(data_dir: Path) -> list[Document]:
    """One report of each accident, in a fixed random order, with the cause that was `filed`."""
    reports, labelled = {}, set()
    for path in ("Data/2018.txt", "Data/2019.txt"):
        used = _labelled_rows(path)
        with (data_dir / RAILWAY / path).open(encoding="utf-8-sig", errors="replace", newline="") as file:
            for number, row in enumerate(csv.DictReader(file)):
                # Each railroad that was involved files a report, under the number of the one that keeps the track.
                accident = "-".join(row[column] for column in ("IYR3", "IMO3", "RR3", "INCDTNO3"))
                text = "".join(row[f"NARR{part}"] for part in range(1, 16))
                if number in used:
                    labelled.add(accident)
                if text.strip():
                    reports[accident] = {"id": accident, "text": text, "filed": FILED_CAUSES[row["CAUSE"][0]]}
    return _shuffled([report for accident, report in reports.items() if accident not in labelled])


def fall_reports(data_dir: Path) -> list[Document]:
    """The construction reports that are filed as falls, in a fixed random order."""
    path = "OSHA construction 4470 cases original.xlsx"
    header, *cells = CalamineWorkbook.from_path(data_dir / CONSTRUCTION / path).get_sheet_by_index(0).to_python()
    used = _labelled_rows(path)
    rows = [dict(zip(header, row, strict=True)) for number, row in enumerate(cells) if number not in used]
    falls = [row for row in rows if str(row["cause"]).startswith("Fall ")]
    return _shuffled([{"id": str(row["id"]).removesuffix(".0"), "text": row["Summary2"]} for row in falls])


def _labelled_rows(path: str) -> set[int]:
    file = [upstream.path for upstream in upstream_files()].index(path)
    passages = (passage for split in SPLITS for passage in read_labels(split, "all-domains"))
    return {keys[-2] for passage in passages if passage.get("file") == file for keys in passage["cells"]}


def _shuffled(reports: list[Document]) -> list[Document]:
    return random.Random(0).sample(reports, len(reports))
