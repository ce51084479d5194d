"""Time each reader against its library's own read of the same file, and at ten times the rows. It needs Linux."""

import argparse
import csv
import io
import json
import multiprocessing
import os
import random
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from html.parser import HTMLParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import docx
import pyarrow
import pyarrow.parquet
import pypdfium2
import sample_files
from python_calamine import CalamineWorkbook

from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.io.writing import write_json

WORDS = re.findall(
    r"\w+", "the a pump valve seal storm leak crew alarm failed opened caused after during was not found"
)
STEPS_PER_CASE, LINES_PER_PAGE = 10, 45
SPELLINGS = {"log-us-dates": "%-m/%-d/%Y %-I:%M %p", "log-named-dates": "%d %b %Y %H:%M:%S CET"}

Rows = Sequence[Sequence[Any]]


def sentence(rng: random.Random, words: int) -> str:
    return " ".join(rng.choices(WORDS, k=words)).capitalize() + "."


def table(content: str, count: int) -> Rows:
    rng, start = random.Random(0), datetime(2024, 1, 1)
    times = [start + timedelta(minutes=number) for number in range(count)]
    if content.startswith("log"):
        stamps = times if content == "log" else [time.strftime(SPELLINGS[content]) for time in times]
        rows = [[f"c{n // STEPS_PER_CASE}", rng.choice(WORDS), stamps[n]] for n in range(count)]
        return [["case", "activity", "time"], *rows]
    rows = [[f"r{n}", times[n], rng.choice(WORDS), sentence(rng, 60)] for n in range(count)]
    return [["id", "date", "site", "text"], *rows]


def content_of(name: str, count: int) -> bytes:
    """A file of `count` rows, events, paragraphs or lines."""
    kind, suffix = name.split(".")
    rows, rng = table(kind, count), random.Random(0)
    records = [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]
    if suffix == "csv":
        text = io.StringIO()
        csv.writer(text).writerows(rows)
        return text.getvalue().encode()
    if suffix == "jsonl":
        return "".join(json.dumps(record, default=str) + "\n" for record in records).encode()
    if suffix == "xlsx":
        return sample_files.xlsx({"Sheet": sample_files.sheet_xml(rows)}, share_strings=True)
    if suffix == "parquet":
        file = io.BytesIO()
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file)
        return file.getvalue()
    if suffix == "xes":
        cases = (rows[first : first + STEPS_PER_CASE] for first in range(1, len(rows), STEPS_PER_CASE))
        return sample_files.xes((case[0][0], [(row[1], row[2].isoformat()) for row in case]) for case in cases)
    if suffix == "docx":
        return sample_files.docx("".join(f"<w:p><w:r><w:t>{row[-1]}</w:t></w:r></w:p>" for row in rows))
    if suffix == "html":
        return "".join(f"<p><b>{row[0]}</b> {row[-1]}</p>\n" for row in rows).encode()
    heights = [720 - 14 * line for line in range(LINES_PER_PAGE)]
    return sample_files.pdf([(y, sentence(rng, 14)) for y in heights] for _ in range(count // LINES_PER_PAGE))


def library_read(path: Path) -> object:
    """The file's content as Python objects, by the plainest call of its library."""
    if path.suffix == ".xlsx":
        return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=True).to_python()
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    if path.suffix == ".xes":
        return ElementTree.parse(path)
    if path.suffix == ".docx":
        return [paragraph.text for paragraph in docx.Document(str(path)).paragraphs]
    if path.suffix == ".pdf":
        return [page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(path)]
    with path.open(encoding="utf-8", newline="") as file:
        if path.suffix == ".html":
            HTMLParser().feed(file.read())
            return None
        return list(csv.DictReader(file) if path.suffix == ".csv" else map(json.loads, file))


def our_read(path: Path) -> object:
    return list(read_graphs(path, day_first=False) if path.stem.startswith("log") else read_documents(path))


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(read: Callable[[Path], object], path: Path, warm_up: Path, repeats: int) -> dict[str, float]:
    """The least processor time, and how far the first read raised the process's peak memory."""
    read(warm_up)
    before, seconds, peaks = peak_bytes(), [], []
    for _ in range(repeats):
        started = time.process_time()
        read(path)
        seconds.append(time.process_time() - started)
        peaks.append(peak_bytes())
    return {"seconds": min(seconds), "megabytes": (peaks[0] - before) / 1e6}


def benchmark(name: str, sizes: Iterable[int], repeats: int) -> dict[str, Any]:
    # Each measurement gets a new process, whose peak memory is its own.
    with TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        paths = []
        for size in (100, *sizes):
            paths.append(Path(folder, str(size), name))
            paths[-1].parent.mkdir()
            paths[-1].write_bytes(content_of(name, size))
        warm_up, small, large = paths
        runs = {"small": (our_read, small), "large": (our_read, large), "library": (library_read, large)}
        results = {run: pool.apply(measure, (*job, warm_up, repeats)) for run, job in runs.items()}
    return results | {
        "against_library": results["large"]["seconds"] / results["library"]["seconds"],
        "time_growth": results["large"]["seconds"] / results["small"]["seconds"],
        "memory_growth": results["large"]["megabytes"] / max(results["small"]["megabytes"], 0.1),
    }


def command_seconds(log: Path, package_folder: Path) -> float:
    """How long a user waits for `eventdiff schema`, with Python's start."""
    command = [sys.executable, "-m", "hf_eventdiff", "schema", str(log.resolve())]
    started = time.perf_counter()
    # Python looks for the package in the working folder first.
    subprocess.run(command, cwd=package_folder, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - started


def beside_release(log: Path, release: Path) -> dict[str, Any]:
    if not (release / "hf_eventdiff").is_dir():
        raise SystemExit(f"{release} has no folder hf_eventdiff.")
    ours, theirs = (command_seconds(log, folder) for folder in (Path(__file__).resolve().parents[1], release))
    cases = len(list(read_graphs(log)))
    return {"log": log.name, "cases": cases, "seconds": ours, "release_seconds": theirs, "speed_up": theirs / ours}


def main() -> None:
    names = [f"reports.{suffix}" for suffix in ("csv", "jsonl", "parquet", "xlsx", "docx", "html", "pdf")]
    names += [f"log.{suffix}" for suffix in ("csv", "parquet", "xlsx", "xes")] + [f"{name}.csv" for name in SPELLINGS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=names, help=f"default: {', '.join(names)}")
    parser.add_argument("--rows", type=int, default=100_000, help="of the large file; the small one has a tenth")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument(
        "--beside-release",
        nargs=2,
        type=Path,
        metavar=("LOG", "CHECKOUT"),
        help="also time `eventdiff schema LOG`, here and in a checkout of the release",
    )
    parser.add_argument("--output", default=Path(__file__).parent / "results/benchmark-reading.json")
    args = parser.parse_args()
    command = beside_release(*args.beside_release) if args.beside_release else None
    if command:
        print("eventdiff schema: {seconds:.1f} s, and {release_seconds:.1f} s in the release.".format(**command))
    results = {}
    for name in args.files:
        results[name] = result = benchmark(name, (args.rows // 10, args.rows), args.repeats)
        print(
            f"{name:<20}{result['large']['seconds']:6.2f} s, {result['against_library']:4.1f} times the library. Ten "
            f"times the rows: {result['time_growth']:4.1f} times the time, {result['memory_growth']:4.1f} the memory."
        )
    write_json(args.output, {"rows": args.rows, "cores": os.cpu_count(), "files": results, "schema": command})


if __name__ == "__main__":
    main()
