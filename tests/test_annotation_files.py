"""brat, Label Studio, TimeML, CAT XML and MAVEN-ERE."""

import json
import random
import re
from itertools import combinations
from pathlib import Path
from zipfile import ZipFile

import pytest

from hf_eventdiff import InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.io.writing import refuse_to_overwrite
from hf_eventdiff.render import write_documents

TEXT = "🌧 Café.\nThe storm shut the road down in Oslo."
SPANS = "T1\tEvent 12 17\tstorm\nT2\tEvent 18 22\tshut\n"
FORWARD, BACKWARD = [("storm", "->", "shut")], [("shut", "->", "storm")]
STORM = {"id": "a", "text": TEXT, "events": [{"start": 12, "end": 17}], "relations": []}


pytestmark = pytest.mark.usefixtures("in_temporary_folder")


def read(name, content, **options):
    Path(name).write_bytes(content.encode())
    (document,) = read_documents([name], **options)
    assert input_kind([name]) == "documents"
    return document


def words(document):
    return [document["text"][event["start"] : event["end"]] for event in document["events"]]


def links(document):
    names = words(document)
    return [
        (names[link["cause"]], "->" if link.get("directed", True) else "--", names[link["effect"]])
        for link in document["relations"]
    ]


def brat(annotations, text=TEXT):
    Path("a.txt").write_bytes(text.encode())
    return read("a.ann", annotations, labelled=True)


def region(name, start, end, text=None, label="Event"):
    return {"id": name, "type": "labels", "value": {"start": start, "end": end, "text": text, "labels": [label]}}


def task(*result, **fields):
    return {"id": 4, "data": {"story": TEXT}, "annotations": [{"result": list(result)}], **fields}


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("R1\tCauses Arg1:T1 Arg2:T2", FORWARD),
        ("R1 Caused-By Arg1:T1 Arg2:T2\t\r\n\r\nA1\tNegated T1\n#1\tAnnotatorNotes T1\tsure", BACKWARD),
        ("R1\tCAUSES Arg2:T1 Arg1:T2", BACKWARD),
        ("R1\tLink Effect:T1 Cause:T2", BACKWARD),
        ("R1\tCauses Arg1:E1 Arg2:E2\nE1\tEvent:T1\nE2\tEvent:T2", FORWARD),
        ("E1\tEvent:T1\nE2\tEvent:T2 Cause:E1", FORWARD),
        ("T3\tConnective 23 26\tthe\nE1\tConnective:T3 Cause:T1 Effect:T2", FORWARD),
        (
            "R1\tCauses Arg1:T1 Arg2:T2\nR2\tCauses Arg1:T2 Arg2:T1\nR3\tCauses Arg1:T1 Arg2:T1",
            [("storm", "--", "shut")],
        ),
    ],
)
def test_brat_links(lines, expected):
    document = brat(SPANS + lines)
    assert (words(document), links(document)) == (["storm", "shut"], expected)


def test_brat_counts_what_it_leaves_out(caplog):
    document = brat("T1\tWeather 11 17\t storm\nT2\tLocation 40 44\tOslo\nR1\tIn Arg1:T1 Arg2:T2")
    assert (words(document), links(document)) == (["storm"], [])
    assert "'In' is not a causal label: 1" in caplog.text and "'Location' is not an event label: 1" in caplog.text


CAUSED = "T3\tCausation 23 26\tthe\nE1\tCausation:T3 Cause:T1 Effect:T2\n"


@pytest.mark.parametrize(
    "lines",
    [
        CAUSED + "A1\tNegation E1",
        CAUSED + "M1\tNegated E1",
        CAUSED + "A1\tNegation T3",
        CAUSED + "A1\tPolarity E1 NEG",
        CAUSED + "A1\tDegree E1 Inhibit",
        CAUSED.replace("Causation", "Prevention"),
        "E1\tEvent:T2 Cause:T1\nE2\tEvent:T1\nA1\tNegation E1",
        "R1\tCauses Arg1:T1 Arg2:T2\nA1\tNegation R1",
        "R1\tPrevents Cause:T1 Effect:T2",
    ],
)
def test_a_denied_cause_in_brat_is_no_link(lines, caplog):
    document = brat(SPANS + lines)
    assert (words(document), links(document)) == (["storm", "shut"], [])
    assert re.search("(links|relations) left out because [^;]*: 1", caplog.text)


@pytest.mark.parametrize("attribute", ["Negation E1 false", "Polarity E1 POS", "Degree E1 Facilitate", "Negation T1"])
def test_other_brat_attributes_keep_the_link(attribute):
    assert links(brat(f"{SPANS}{CAUSED}A1\t{attribute}")) == FORWARD


@pytest.mark.parametrize(
    "lines",
    [
        "T3\tMotivation 23 26\tthe\nE1\tMotivation:T3 Cause:T1",
        "T3\tNonCausal 23 26\tthe\nE1\tNonCausal:T3 Arg0:T1 Arg1:T2",
        "T3\tConnective 23 26\tthe\nR1\tCause Arg1:T3 Arg2:T1",
        "T3\tCausation 23 26\tthe\nE1\tCausation:T3 Cause:E1 Effect:E1",
    ],
)
@pytest.mark.parametrize("label", ["Event", "Argument"])
def test_a_connective_is_never_an_event(lines, label):
    document = brat(SPANS.replace("Event", label) + lines)
    assert (words(document), links(document)) == (["storm", "shut"], [])


@pytest.mark.parametrize("line", ["R1\tCauses Arg1:E1 Arg2:T4", "T5\tX 37 39\tin\nE2\tX:T5 Cause:E1 Effect:T4"])
def test_a_nested_construction_stands_for_its_effect(line):
    lines = f"{SPANS}{CAUSED}T4\tEvent 32 36\tdown\n{line}"
    document = brat(lines)
    assert (words(document), links(document)) == (["storm", "shut", "down"], [*FORWARD, ("shut", "->", "down")])
    assert links(brat(lines + "\nA1\tNegation E1")) == []


def test_a_brat_role_may_name_a_span_that_is_no_entity(caplog):
    assert links(brat(SPANS + "E1\tClosure:T2 Cause:T1")) == links(brat(SPANS + "E1\tX:T1 Effect:T2")) == FORWARD
    assert links(brat(SPANS + "T3\tLocation 40 44\tOslo\nE1\tClosure:T2 Cause:T3")) == []
    assert "causes and effects left out because they are not events: 1" in caplog.text


def test_a_brat_span_with_a_gap_covers_it(caplog):
    assert words(brat("T1\tEvent 18 22;32 36\tshut down")) == ["shut the road down"]
    assert "spans with gaps" in caplog.text


@pytest.mark.parametrize(
    ("text", "start"),
    [
        (TEXT, 13),
        (TEXT, 16),
        (TEXT.replace("\n", "\r\n"), 12),
        (TEXT.replace("\n", "\r\n"), 13),
        ("\ufeff" + TEXT, 15),
    ],
    ids=["utf-16", "bytes", "crlf added", "crlf counted", "mark, utf-16 and crlf lost"],
)
def test_other_ways_of_counting(text, start):
    assert words(brat(f"T1\tEvent {start} {start + 5}\tstorm", text)) == ["storm"]


def test_a_brat_pair_is_one_document(caplog):
    document = brat(SPANS)
    Path("annotation.conf").write_text("[entities]")
    for paths in (["."], ["a.txt"], ["a.ann", "a.txt", "annotation.conf"]):
        assert list(read_documents(paths, labelled=True)) == [document]
    assert not caplog.text
    Path("README.md").write_text("About these.")
    assert list(read_documents(["."], labelled=True)) == [document]
    Path("a.txt").unlink()
    with pytest.raises(InputError, match="a.txt is not beside"):
        list(read_documents(["a.ann"]))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T3\tEvent 27 31\trail", "the span's text is 'rail', but characters 27 to 31 are 'road'"),
        ("T3\tEvent 90 99\trail", "90 to 99 is no span"),
        ("T3\tEvent 27\troad", "not a line of brat's format"),
        ("T1\tEvent 27 31\troad", "the id T1 is used twice"),
        ("R1\tCauses Arg1:T1 Arg2:T9", "the link refers to the unknown event 'T9'"),
        ("E1\tEvent:T9", "the event refers to the unknown span 'T9'"),
    ],
)
def test_a_broken_brat_line(line, message):
    with pytest.raises(InputError, match=re.escape(f"a.ann, line 3: {message}")):
        brat(SPANS + line)


@pytest.mark.parametrize("shift", [0, 1], ids=["code points", "utf-16"])
@pytest.mark.parametrize(
    ("relation", "expected"),
    [
        ({"direction": "right", "labels": []}, FORWARD),
        ({"direction": "left", "labels": ["causes"]}, BACKWARD),
        ({"direction": "left", "labels": ["due to"]}, FORWARD),
        ({"direction": "bi"}, [("storm", "--", "shut")]),
        ({"direction": "right", "labels": ["before"]}, []),
    ],
)
def test_label_studio_links(shift, relation, expected):
    regions = [region("a", 12 + shift, 17 + shift, "storm"), region("b", 18 + shift, 22 + shift, "shut")]
    export = [task({"type": "relation", "from_id": "a", "to_id": "b", **relation}, *regions, predictions=[3])]
    document = read("a.json", json.dumps(export), labelled=True)
    assert (document["id"], words(document), links(document)) == ("4", ["storm", "shut"], expected)


ARROW = {"type": "relation", "from_id": "a", "to_id": "b"}


def label_studio(*result):
    return read("a.json", json.dumps([task(*result)]), labelled=True)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [("Person", "ORG", []), ("Event", "Tool", []), ("Weather", "Closure", FORWARD), ("Event", "Effect", FORWARD)],
)
def test_an_arrow_without_a_label_links_only_events(first, second, expected, caplog):
    document = label_studio(region("a", 12, 17, label=first), region("b", 18, 22, label=second), ARROW)
    assert links(document) == expected
    assert ("arrows without a label left out" in caplog.text) == (not expected)


def test_every_label_of_a_region_counts():
    second = region("b", 18, 22)
    second["value"]["labels"] = ["Closure", "Event"]
    assert words(label_studio(region("a", 12, 17), region("a", 12, 17, label="Past"), second)) == ["storm", "shut"]


def test_a_negated_arrow_is_no_link():
    assert not links(label_studio(region("a", 12, 17), region("b", 18, 22), ARROW | {"labels": ["causes", "negated"]}))


@pytest.mark.parametrize(("first", "second"), [("Cause", "Effect"), ("Effect", "Cause")])
def test_an_arrow_from_effect_to_cause_is_warned_of(first, second, caplog):
    label_studio(region("a", 12, 17, label=first), region("b", 18, 22, label=second), ARROW)
    assert ("from a span labelled Effect to one labelled Cause" in caplog.text) == (first == "Effect")


@pytest.mark.parametrize("address", ["/data/local-files/?d=my reports/a.txt", "https://example.org/a.txt", "s3://b/a"])
def test_an_address_is_not_read_as_the_text(address):
    with pytest.raises(InputError, match="item 1: the export holds the text's address"):
        read("a.json", json.dumps([task(region("a", 1, 3), data={"text": address})]))


def test_doccano():
    spans = [(7, "Event", 12, 17), (8, "LOC", 40, 44), (9, "Event", 18, 22)]
    entities = [
        {"id": name, "label": label, "start_offset": start, "end_offset": end} for name, label, start, end in spans
    ]
    record = {"id": 3, "text": TEXT, "entities": entities, "site": "north"}
    relation = {"id": 1, "from_id": 9, "to_id": 7, "type": "caused by"}
    document = read("a.jsonl", json.dumps(record | {"relations": [relation]}))
    assert (words(document), links(document), document["site"]) == (["storm", "shut"], FORWARD, "north")
    unlinked = json.dumps(record | {"relations": []})
    assert words(read("a.jsonl", unlinked, labelled=True)) == ["storm", "shut"]
    assert "events" not in read("a.jsonl", unlinked)
    for broken, message in [
        (record | {"relations": [relation | {"to_id": 1}]}, "unknown event '1'"),
        (record | {"entities": [{"id": 9}], "relations": [relation]}, "entity 9 needs integer"),
        ({"text": TEXT, "label": [[12, 17, "Event"]]}, "doccano's format for spans alone"),
    ]:
        with pytest.raises(InputError, match=f"a.jsonl, line 1.*{message}"):
            read("a.jsonl", json.dumps(broken), labelled=True)


def test_label_studio_picks_one_annotation():
    def annotation(start, end, day, **fields):
        return {"result": [region("a", start, end)], "updated_at": f"2024-01-0{day}", **fields}

    annotations = [annotation(12, 17, 2), annotation(18, 22, 1), annotation(27, 31, 3, was_cancelled=True)]
    skipped = task(annotations=annotations[2:])
    assert words(read("a.json", json.dumps([task(annotations=annotations), skipped]), labelled=True)) == ["storm"]
    annotations[1]["ground_truth"] = True
    assert words(read("a.json", json.dumps(task(annotations=annotations)))) == ["shut"]


def test_predictions_are_not_labels():
    write_documents(STORM, "a.labelstudio.json")
    with pytest.raises(InputError, match="item 1: the task is unlabelled"):
        list(read_documents(["a.labelstudio.json"], labelled=True))


def test_label_studio_gets_code_points():
    write_documents(STORM, "a.labelstudio.json")
    (written,) = json.loads(Path("a.labelstudio.json").read_bytes())
    value = {"start": 12, "end": 17, "text": "storm", "labels": ["Event"]}
    assert written["predictions"][0]["result"] == [
        {"id": "e0", "from_name": "label", "to_name": "text", "type": "labels", "value": value}
    ]


def random_document(generator, number):
    parts = ["fire", "é", "🔥", "👩‍🚒", "\r\n", "\n", " ", "\t", "\u2028", "\xa0", "\\n", '"', ";", "7", "\ufeff"]
    text = "A" + "".join(generator.choices(parts, k=30))
    solid = [index for index, character in enumerate(text) if not character.isspace() and character != "\ufeff"]
    ends = [sorted(generator.choices(solid, k=2)) for _ in range(generator.randrange(6))]
    relations = []
    for pair in combinations(range(len(ends)), 2):
        if generator.random() < 0.5:
            cause, effect = generator.sample(pair, 2)
            relations.append({"cause": cause, "effect": effect} | generator.choice([{}, {"directed": False}]))
    events = [{"start": start, "end": last + 1} for start, last in ends]
    return {"id": f"{number:03}", "text": text, "events": events, "relations": relations}


@pytest.mark.parametrize("name", ["out.brat", "out.labelstudio.json"])
def test_round_trip(name):
    generator = random.Random(0)
    documents = [random_document(generator, number) for number in range(200)]
    write_documents(iter(documents), name)
    assert [document | {"id": Path(document["id"]).stem} for document in read_documents([name])] == documents


def test_brat_files_are_as_brat_wants_them():
    events = [{"start": 0, "end": 11}, {"start": 12, "end": 16}]
    relations = [{"cause": 1, "effect": 0, "score": 0.914}]
    write_documents({"id": "a", "text": "Power\r\nloss rain", "events": events, "relations": relations}, "out.brat")
    assert Path("out.brat/a.ann").read_bytes() == (
        b"T1\tEvent 0 5;7 11\tPower loss\nT2\tEvent 12 16\train\n"
        b"R1\tCauses Arg1:T2 Arg2:T1\n#1\tAnnotatorNotes R1\tscore 0.91\n"
    )
    assert "Causes\tArg1:Event, Arg2:Event" in Path("out.brat/annotation.conf").read_text()


def test_brat_file_names_are_safe_and_unique():
    ids = ["../../a.txt", "a-2", "A", "a", "", ".", "NUL", "in/b: c", "x" * 300, 7]
    write_documents([STORM | {"id": name} for name in ids], "out.brat")
    names = {"a", "a-2", "A-3", "a-4", "document", "document-2", "NUL_", "in_b_c", "x" * 60, "7"}
    assert set(Path().rglob("*.ann")) == {Path("out.brat", f"{name}.ann") for name in names}


def test_a_brat_folder_is_replaced_whole_or_not_at_all():
    def names():
        return sorted(file.name for file in Path().rglob("*"))

    write_documents(STORM, "out.brat")
    with pytest.raises(InputError, match="document 2"):
        write_documents([STORM | {"id": "b"}, {}], "out.brat")
    assert names() == ["a.ann", "a.txt", "annotation.conf", "out.brat"]
    with pytest.raises(InputError, match="already exists"):
        refuse_to_overwrite("out.brat", False)
    refuse_to_overwrite("out.brat", True)
    write_documents(STORM | {"id": "b"}, "out.brat")
    assert names() == ["annotation.conf", "b.ann", "b.txt", "out.brat"]
    Path("out.brat/notes.txt").touch()
    with pytest.raises(InputError, match="not replaced: it holds notes.txt"):
        write_documents(STORM, "out.brat")


TIMEML = """<TimeML><DOCID>d1</DOCID><TITLE><EVENT eid="e0">Chaos</EVENT></TITLE>
<TEXT>Roads &amp; rails <s><EVENT eid="e1">shut</EVENT> <SIGNAL>in</SIGNAL> a <EVENT eid="e2">storm</EVENT></s>.</TEXT>
<MAKEINSTANCE eiid="ei7" eventID="e1"/><MAKEINSTANCE eiid="ei8" eventID="e2"/><MAKEINSTANCE eiid="ei9" eventID="e0"/>
<TLINK eventInstanceID="ei7" relatedToEventInstance="ei8"/>
<CLINK lid="l1" eventInstanceID="ei8" relatedToEventInstance="ei7"/>
<CLINK lid="l2" eventInstanceID="ei8" relatedToEventInstance="ei9"/></TimeML>"""


def test_timeml(caplog):
    document = read("a.tml", TIMEML)
    assert (document["id"], document["text"], links(document)) == ("d1", "Roads & rails shut in a storm.", FORWARD)
    assert "events outside <TEXT> left out, with their links: 1" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (TIMEML.replace('eiid="ei7"', 'eiid="ei6"'), "CLINK l1: the link refers to the unknown event 'ei7'"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><TimeML>&a;</TimeML>', "declares entities is refused"),
        ("<TimeML>\nR & D</TimeML>", "cannot be read as XML.*line 2"),
        ("<html/>", "neither TimeML nor CAT XML"),
    ],
    ids=["unknown", "entity", "broken", "other"],
)
def test_bad_xml(content, message):
    with pytest.raises(InputError, match=f"a.xml.*{message}"):
        read("a.xml", content)


@pytest.mark.parametrize(
    ("event", "link", "expected"),
    [
        ("EVENT", "CLINK", FORWARD),
        ("EVENT", "TLINK", []),
        ("ACTION_OCCURRENCE", 'PLOT_LINK relType="PRECONDITION"', FORWARD),
        ("ACTION_OCCURRENCE", 'PLOT_LINK relType="FALLING_ACTION"', BACKWARD),
        ("ACTION_OCCURRENCE", 'PLOT_LINK relType=""', [("storm", "--", "shut")]),
    ],
)
def test_cat(event, link, expected):
    document = read(
        "a.xml",
        f"""<Document doc_name="d1"><token t_id="1" sentence="0">News</token>
        <token t_id="2" sentence="1">storm</token><token t_id="3" sentence="1">shut</token>
        <Markables><LOC m_id="7"><token_anchor t_id="1"/></LOC><{event} m_id="9"><token_anchor t_id="3"/></{event}>
        <{event} m_id="8"><token_anchor t_id="2"/></{event}></Markables>
        <Relations><{link}><source m_id="8"/><target m_id="9"/></{link.split()[0]}></Relations></Document>""",
    )
    assert (words(document), links(document)) == (["storm", "shut"], expected)
    assert document["sentences"][0].get("labelled", True) == (event == "EVENT")


def test_both_forms_of_causal_timebank_agree(corpora_dir):
    found = {}
    for form in ("CAT", "TimeML"):
        with ZipFile(Path(corpora_dir, "Causal-TimeBank", f"Causal-TimeBank-{form}.zip")) as archive:
            archive.extractall(form)
        documents = list(read_documents([form], labelled=True))
        assert sum(len(document["events"]) for document in documents) == 6811
        found[form] = sorted((d["id"], "".join(link).replace(" ", "")) for d in documents for link in links(d))
    assert found["CAT"] == found["TimeML"] and len(found["CAT"]) == 318


def test_maven_ere_links_every_mention_of_two_clusters():
    def mention(word, sentence, start, end):
        return {"id": word, "trigger_word": word, "sent_id": sentence, "offset": [start, end]}

    record = {"id": "m", "tokens": [["A", "storm", "shut", "down", "roads"], ["The", "gale", "ended"]]}
    storm = [mention("gale", 1, 1, 2), mention("storm", 0, 1, 2)]
    clusters = [{"id": "A", "mention": storm}, {"id": "B", "mention": [mention("shut down", 0, 2, 4)]}]
    full = record | {"events": clusters, "causal_relations": {"CAUSE": [], "PRECONDITION": [["A", "B"]]}}
    document = read("a.jsonl", json.dumps(full), labelled=True)
    assert links(document) == [("gale", "->", "shut down"), ("storm", "->", "shut down")]
    assert document["sentences"] == [{"start": 0, "end": 23}, {"start": 25, "end": 39}]
    assert document["same"] == [[0, 2]] and "root" not in document
    assert words(read("a.jsonl", json.dumps(record | {"event_mentions": storm}))) == ["storm", "gale"]
    for broken, message in [
        (record | {"event_mentions": storm}, "unlabelled"),
        (record | {"event_mentions": [mention("gale", 1, 0, 1)]}, "its tokens are 'The'"),
        (full | {"causal_relations": {"CAUSE": [["A", "C"]]}}, "unknown event 'C'"),
        (full | {"events": [{"id": "A"}]}, "the field 'mention' is missing"),
    ]:
        with pytest.raises(InputError, match=f"a.jsonl, line 1.*{message}"):
            read("a.jsonl", json.dumps(broken), labelled=True)
