"""Mutates small valid files and reads them. Anything but a result, or an InputError that names the file, is a finding.

python tests/fuzz_readers.py --seconds 120 --seed 1 --output outputs/fuzz [FAMILY ...]
"""

import argparse
import io
import json
import logging
import random
import re
import signal
import time
import traceback
import warnings
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import networkx as nx
import pyarrow
import pyarrow.parquet

from hf_eventdiff import InputError
from hf_eventdiff.analysis.event_types import read_types
from hf_eventdiff.data.corpora import causal_timebank, event_story_line, meci
from hf_eventdiff.data.document_files import read_documents, scan_documents
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.io.json_records import json_line
from hf_eventdiff.io.yaml_files import read_yaml
from hf_eventdiff.render.link_table import links_csv, schema_csv

HANG_SECONDS = 3
PIECES = [
    *(bytes([byte]) for byte in b"\0\t\n\r \"'%&*,-./:;<>[\\]{|}\x80\xe9\xff"),
    *(
        text.encode()
        for text in ("\ufeff", "\u2028", "\x85", "é", "🔥", "²", "٣", "\r\n", "\\ud800", "&#0;", "&a ", "*a")
    ),
    *(b"", b"0", b"-1", b"13", b"99", b"1.5", b"1e999", b"9" * 400, b"9" * 5000, b"NaN", b"null", b"true", b"false"),
    *(b"+99:99", b"-24:00", b" UTC+3", b" CST", b"Z", b" PM", b"0001", b"9999", b"!!int ", b"<<: ", b"[" * 600),
    *(b"utf-16", b"utf-32", b"big5", b"hex", b"idna", b"undirected", b"boolean", b"double", b"int", b"id", b"graph"),
]
VALUES = [None, True, False, 0, 1, -1, 2.0, 0.5, 10**400, float("inf"), float("nan"), "", " ", "0", "\ud800", [], {}]
_TOKEN = re.compile(rb"\w+|\W")
_CELL = re.compile(rb"[^,;\t\n]+")
_XML_VALUE = re.compile(rb'(?<==")[^"]*|(?<=>)[^<]+| [\w.]+="[^"]*"')
_UNITS = (_TOKEN, re.compile(rb"[^\n]*\n?"), re.compile(rb"<[^<>]*>|[^<]+|<"), re.compile(rb"\s*\S+|\s+"))


def documents(file):
    for document in read_documents([file]):
        assert all(0 <= event["start"] < event["end"] <= len(document["text"]) for event in document.get("events", []))
        # What was read must be written or refused, too.
        with suppress(InputError):
            "".join([json_line(document), *links_csv(document)]).encode()


def graphs(file):
    for graph in read_graphs([file]):
        assert nx.is_directed_acyclic_graph(graph)
        with suppress(InputError):
            "".join([json_line(to_record(graph)), *schema_csv(graph)]).encode()


def bulk(file):
    """Reading on past bad records agrees with strict reading on what is bad."""
    try:
        scanned = [document for _, document in scan_documents([file])]
    except InputError as error:
        raise AssertionError("a bad record stopped the scan") from error
    try:
        strict = list(read_documents([file]))
    except InputError:
        assert any(isinstance(document, InputError) for document in scanned), "a fault went unreported"
        raise
    assert repr(scanned) == repr(strict)


@dataclass
class Sample:
    """A valid file, the function that reads it, and the files that lie beside it unchanged."""

    name: str
    content: str | bytes
    read: Callable[[Path], object]
    beside: dict[str, str] = field(default_factory=dict)

    @property
    def data(self):
        return self.content if isinstance(self.content, bytes) else self.content.encode()


def _parquet(records):
    file = io.BytesIO()
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), file, compression="none")
    return file.getvalue()


def _as_parquet(file):
    """Changed bytes rarely get past pyarrow, so this changes the rows."""
    try:
        content = _parquet(json.loads(file.read_bytes()))
    except Exception:
        raise InputError(f"{file} has no Parquet form.") from None
    file.with_suffix(".parquet").write_bytes(content)
    documents(file.with_suffix(".parquet"))


def _region(name, start, end):
    value = {"start": start, "end": end, "text": TEXT[start:end], "labels": ["Event"]}
    return {"id": name, "type": "labels", "value": value}


def _mention(word, start):
    return {"id": word, "trigger_word": word, "sent_id": 0, "offset": [start, start + 1]}


def _step(name):
    return {"@id": name, "@type": f"kairos:Primitives/Events/{name}", "participants": [{"values": [{"entity": "e"}]}]}


def _story_line(file):
    return event_story_line._read_document(file.with_name("1_1.xml.xml"), file.parent, every_event=False)


TEXT = "🌧 Café.\r\nThe storm shut the road down."
DOCUMENT = {
    "id": "a",
    "text": TEXT,
    "events": [{"start": 13, "end": 18, "text": "storm"}, {"start": 19, "end": 23, "text": "shut"}],
    "relations": [{"cause": 0, "effect": 1, "score": 0.5, "directed": True}],
    "sentences": [{"start": 0, "end": 7, "labelled": False}, {"start": 9, "end": 38, "labelled": True}],
    "pairs": [[0, 1]],
}
ANNOTATIONS = """T1\tEvent 13 18\tstorm\nT2\tEvent 19 23;33 37\tshut down\nT3\tSignal 24 27\tthe\nE1\tEvent:T1
E2\tEvent:T2 Cause:E1\nE3\tSignal:T3 Cause:T1 Effect:T2\nR1\tCauses Arg1:E1 Arg2:T2
A1\tNegated T1\n*\tEquiv T1 T2\n"""
_RESULT = [
    _region("a", 13, 18),
    _region("b", 19, 23),
    {"type": "relation", "from_id": "a", "to_id": "b", "direction": "left", "labels": ["causes"], "score": 0.5},
]
TASKS = [
    {"id": 1, "data": {"text": TEXT}, "annotations": [{"result": _RESULT, "updated_at": "2024", "skipped": False}]},
    {"data": {"id": "b", "story": TEXT}, "predictions": [{"result": _RESULT}]},
]
MAVEN = {
    "id": "m",
    "tokens": [["A", "storm", "shut", "roads"], ["Yes"]],
    "events": [{"id": "A", "mention": [_mention("storm", 1)]}, {"id": "B", "mention": [_mention("shut", 2)]}],
    "causal_relations": {"CAUSE": [["A", "B"]]},
}
CAT = """<?xml version="1.0" encoding="utf-8"?>
<Document doc_name="d"><token t_id="1" sentence="0">News</token>
<token t_id="2" sentence="1">storm</token><token t_id="3" sentence="1">shut</token>
<Markables><EVENT m_id="8"><token_anchor t_id="2"/></EVENT>
<EVENT m_id="9"><token_anchor t_id="3"/></EVENT></Markables>
<Relations><CLINK r_id="1"><source m_id="8"/><target m_id="9"/></CLINK></Relations></Document>"""
STORY_LINE = CAT.replace("EVENT", "ACTION_OCCURRENCE").replace("CLINK r", 'CLINK relType="PRECONDITION" r')
STORY_LINE = STORY_LINE.replace("CLINK", "PLOT_LINK")
TIMEML = """<?xml version="1.0" encoding="utf-8"?>
<TimeML><DOCID>d</DOCID><TITLE><EVENT eid="e0">Chaos</EVENT></TITLE>
<TEXT>Roads &amp; rails <s><EVENT eid="e1">shut</EVENT> in a <EVENT eid="e2">storm</EVENT></s>.</TEXT>
<MAKEINSTANCE eiid="ei1" eventID="e1"/>
<CLINK lid="l1" eventInstanceID="e2" relatedToEventInstance="ei1"/></TimeML>"""
GRAPHML = """<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="t" for="node" attr.name="type" attr.type="string"><default>other</default></key>
<key id="d" for="node" attr.name="document" attr.type="string"/>
<key id="s" for="edge" attr.name="score" attr.type="double"/>
<key id="b" for="edge" attr.name="directed" attr.type="boolean"><default>true</default></key>
<key id="n" for="graph" attr.name="name" attr.type="string"/>
<graph edgedefault="directed"><data key="n">g</data>
<node id="a"><data key="t">storm</data><data key="d">x</data></node>
<node id="b"><data key="d">x</data></node>
<edge id="0" source="a" target="b"><data key="s">0.5</data><data key="b">true</data></edge>
<edge source="b" target="a"/>
</graph></graphml>"""
_EVIDENCE = {
    "document": "a",
    "cause": {"start": 0, "end": 5},
    "effect": {"start": 6, "end": 11},
    "sentences": [{"start": 0, "text": "storm flood"}],
}
GRAPH = {
    "id": "g",
    "events": [{"id": "a", "type": "storm"}, {"type": "flood"}],
    "edges": [["a", 1], [1, 0]],
    "edge_attributes": [{"score": 0.9, "support": 0.5, "count": 1, "evidence": [_EVIDENCE]}, {"score": 0.1}],
}
NODE_LINK = {
    "directed": True,
    "graph": {"id": "g"},
    "nodes": [{"id": "a", "label": "storm"}, {"id": "b", "label": "flood"}],
    "links": [{"source": "a", "target": {"id": "b"}, "score": 0.5}, {"source": 1, "target": 0, "directed": True}],
}
KAIROS = {"schemas": [{"name": "s", "steps": [*map(_step, "AB")], "order": [{"before": ["A"], "after": "B"}]}]}
LOG = """Log\ncase,activity,time,lifecycle:transition\na,Alarm,2024-02-01T08:00+01:00,complete
a,Fix,1 Feb 2024 9:30 +0100,complete\nb,Alarm,13/02/2024 08:00,\nb,Fix,2024-02-14 9.30,\nc,Alarm,1,\nc,Fix,2.5,
d,Alarm,9:30 PM,\nd,Fix,22:00,\n"""
MECI = "Text\tA storm shut it.\tYes.\nEvent\tT0\tstorm\tX\t2\nEvent\tT1\tshut\tX\t8\nRelation\tT0\tT1\tCauseEffect\n"
LINK_FILE = "2\t3\tPRECONDITION\n3\t2\tnull\n"

FAMILIES = {
    "annotations": [
        Sample("brat.ann", ANNOTATIONS, documents, {"brat.txt": TEXT}),
        Sample("brat.txt", TEXT, documents, {"brat.ann": ANNOTATIONS}),
        Sample("label_studio.json", json.dumps(TASKS), documents),
        Sample("maven.jsonl", json.dumps(MAVEN), documents),
        Sample("meci.ann.tsvx", MECI, lambda file: meci.read_document(file, listed=True)),
        Sample("1_1.tab", LINK_FILE, _story_line, {"1_1.xml.xml": STORY_LINE}),
    ],
    "xml": [
        Sample("cat.xml", CAT, documents),
        Sample("story_line.xml", STORY_LINE, documents),
        Sample("time.tml", TIMEML, documents),
        Sample("graph.graphml", GRAPHML, graphs),
        Sample("timebank.xml", CAT, lambda file: causal_timebank._read_document(file.read_bytes(), file)),
        Sample("1_1.xml.xml", STORY_LINE, _story_line, {"1_1.tab": LINK_FILE}),
    ],
    "tables": [
        Sample("texts.csv", 'Reports\nid,text\n1,"A ""storm"",\nand rain"\n2,Calm\n', documents),
        Sample("texts.tsv", 'id\tbody\n1\t"A" storm\n2\tCalm\n', documents),
        Sample("log.csv", LOG, graphs),
        Sample("days.csv", "Case;Task;Date;Time\na;Alarm;13.2.24;8:00 CET\na;Fix;1.3.2024;9:30 CET\n", graphs),
        Sample("edges.csv", "graph,from,to,from_type,score,directed\ng,a,b,a,90%,yes\ng,b,a,b,0.1,\n", graphs),
    ],
    "graphs": [
        Sample("graph.jsonl", json.dumps(GRAPH), graphs),
        Sample("node_link.json", json.dumps(NODE_LINK, indent=1), graphs),
        Sample("kairos.json", json.dumps(KAIROS), graphs),
    ],
    "records": [
        Sample("lines.jsonl", json.dumps(DOCUMENT, ensure_ascii=False) + '\n{"text": "b"}\n', documents),
        Sample("bulk.jsonl", '{"text": "a"}\n' + json.dumps(DOCUMENT) + '\r\n{"id": 3, "text": "é"}\n', bulk),
        Sample("array.json", json.dumps([DOCUMENT], indent=1), documents),
        Sample("no_suffix", json.dumps(DOCUMENT), documents),
        *(Sample(f"{name}.txt", TEXT[1:].encode(name), documents) for name in ("utf-16", "utf-32", "cp1252")),
        Sample("rows.parquet", _parquet([DOCUMENT, DOCUMENT]), documents),
        Sample("rows.json", json.dumps([DOCUMENT]), _as_parquet),
        Sample("types.yaml", 'Storm: &a [gale, "wind"]\nRain: *a\nFire: |\n  It burns.\n', read_types),
        Sample(
            "recipe.yaml", "a: &m {size: 8, rate: 1.0e-3}\nb:\n  <<: *m\n  day: 2024-02-01\n  on: 0x1f\n", read_yaml
        ),
    ],
}


def mutate(data, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 2, 4])):
        data = rng.choice([_change_bytes, _change_unit, _change_unit, _change_value, _change_value])(data, rng)
    return data


def _change_bytes(data, rng):
    at = rng.randint(0, len(data))
    if rng.random() < 0.1:
        return data[:at]
    if rng.random() < 0.1:
        return data.decode(errors="ignore").encode(rng.choice(["utf-16", "utf-16-be", "cp1252"]), "replace")
    return data[:at] + rng.choice([rng.randbytes(1), rng.choice(PIECES)]) + data[at + rng.choice([0, 1, 1, 5]) :]


def _change_unit(data, rng):
    """Drop, repeat or replace a word, a line, a tag or a field."""
    units = rng.choice(_UNITS).findall(data) or [b""]
    at = rng.randrange(len(units))
    choices = [b"", units[at] * 2, units[at] * 40, rng.choice(units), rng.choice(units), *rng.choices(PIECES, k=3)]
    units[at] = rng.choice(choices)
    return b"".join(units)[:100_000]


def _change_value(data, rng):
    """Keep the syntax, so that the change reaches the reader behind the parser."""
    try:
        return _change_json([json.loads(data)], rng)
    except (ValueError, RecursionError):
        values = list((_XML_VALUE if data.startswith(b"<") else _CELL).finditer(data))
    if not values:
        return data
    value, other = rng.choices(values, k=2)
    piece = rng.choice(PIECES)
    return data[: value.start()] + rng.choice([other[0], other[0], piece, value[0] + piece, b""]) + data[value.end() :]


def _change_json(root, rng):
    containers, slots = [root], []
    for container in containers:
        for key in container if isinstance(container, dict) else range(len(container)):
            slots.append((container, key))
            containers += [container[key]] if isinstance(container[key], dict | list) else []
    (container, key), (other, other_key) = rng.choices(slots, k=2)
    copied = json.loads(json.dumps(other[other_key]))
    if rng.random() < 0.15 and container is not root:
        del container[key]
    else:
        container[key] = rng.choice([*rng.choices(VALUES, k=3), copied, [container[key]], {"id": container[key]}])
    return json.dumps(root[0]).encode()


def outcome(sample, data, folder):
    """`"read"` or `"refused"`. Any error that this raises is a finding."""
    for name, content in sample.beside.items():
        (folder / name).write_bytes(content.encode())
    file = folder / sample.name
    file.write_bytes(data)
    try:
        sample.read(file)
        if sample.read in (documents, graphs):
            input_kind([file])
    except InputError as error:
        assert str(folder) in str(error), "the error names no file"
        return "refused"
    return "read"


def cases(family, seed):
    rng = random.Random(f"{family} {seed}")
    for number in count():
        sample = FAMILIES[family][number % len(FAMILIES[family])]
        yield sample, mutate(sample.data, rng)


class Hang(BaseException):
    """Not an Exception, which a reader might catch."""


def _interrupt(*_):
    raise Hang


def fuzz(family, seconds, seed, folder, output):
    """Save the first file that shows each finding, and return the findings."""
    counts, findings, end = Counter(), set(), time.process_time() + seconds
    for sample, data in cases(family, seed):
        if time.process_time() > end:
            break
        signal.setitimer(signal.ITIMER_VIRTUAL, HANG_SECONDS)
        try:
            counts[sample.name, outcome(sample, data, folder)] += 1
        except (Exception, Hang) as error:
            counts[sample.name, "failed"] += 1
            frames = traceback.extract_tb(error.__traceback__)
            ours = [frame for frame in frames if "hf_eventdiff" in frame.filename] or frames
            finding = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
            if finding not in findings:
                findings.add(finding)
                saved = output / f"{family}-{seed}-{len(findings)}-{sample.name}"
                output.mkdir(parents=True, exist_ok=True)
                saved.write_bytes(data)
                print(f"{saved}: {finding}: {error!a:.200}", flush=True)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    for name in (sample.name for sample in FAMILIES[family]):
        print(f"{family}, {name}:", ", ".join(f"{counts[name, end]} {end}" for end in ("read", "refused", "failed")))
    return findings


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help=f"default: {', '.join(FAMILIES)}")
    parser.add_argument("--seconds", type=float, default=120, help="processor time for each family")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--output", type=Path, default=Path("outputs/fuzz"), help="for the files that show a fault")
    args = parser.parse_args()
    if unknown := set(args.families) - FAMILIES.keys():
        parser.error(f"unknown families {sorted(unknown)}")
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    signal.signal(signal.SIGVTALRM, _interrupt)
    with TemporaryDirectory() as folder:
        found = [fuzz(name, args.seconds, args.seed, Path(folder), args.output) for name in args.families or FAMILIES]
    raise SystemExit(any(found))


if __name__ == "__main__":
    main()
