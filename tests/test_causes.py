"""Root causes and their ranking, from saved links and with the real sentence encoder."""

import copy
import json
import random
import subprocess
import sys
import zipfile

import networkx as nx
import numpy as np
import pytest
from python_calamine import CalamineWorkbook
from test_render import csv_rows
from toy_incidents import incident, workshop

from hf_eventdiff.analysis import causes, own_types
from hf_eventdiff.analysis.chains import leading_to, root_chains
from hf_eventdiff.analysis.document_graphs import event_graphs
from hf_eventdiff.analysis.minilm import MiniLM
from hf_eventdiff.analysis.schema_links import with_common_links
from hf_eventdiff.analysis.splits import split_reports
from hf_eventdiff.analysis.stance import are_opposed, stance_of
from hf_eventdiff.analysis.trigger_vectors import SentenceEmbedder
from hf_eventdiff.errors import InputError
from hf_eventdiff.render import causes_terminal_view, write_causes
from hf_eventdiff.schemas.consensus import SchemaSize


@pytest.fixture(scope="module")
def encoder():
    return MiniLM()


@pytest.fixture
def find(encoder):
    return lambda reports, **options: causes.find_causes(reports, pipe=pytest.fail, embedder=encoder, **options)


@pytest.fixture
def links(tmp_path):
    (tmp_path / "links.jsonl").write_text("".join(json.dumps(report) + "\n" for report in workshop()))
    return tmp_path / "links.jsonl"


def counts(result):
    return [(cause["type"], cause["reports"]) for cause in result["causes"]]


def first_types(result):
    return [report["root_causes"][0]["type"] for report in result["reports"]]


def caused_by(*events):
    return [incident(n, f"[{event}], so [work *stopped|work stoppage].") for n, event in enumerate(events)]


def test_the_numpy_encoder_agrees_with_transformers(encoder):
    texts = ["", "The pump failed.", "naïve 🔥 [SEP] text", *(f"{n} leaks and a fire " * 9 for n in range(25))]
    np.testing.assert_allclose(encoder(texts), SentenceEmbedder()(texts), atol=5e-3)


def test_reports_get_chains_and_the_collection_a_ranking(find):
    reports = workshop()
    untouched = copy.deepcopy(reports)
    result = find(reports)
    assert counts(result) == [("oil leak", 3), ("cable shorted", 1)] and result["causes"][0]["share"] == 3 / 5
    assert [(quote["id"], quote["phrase"]) for quote in result["causes"][0]["evidence"]] == [
        ("a", "Oil leaked"),
        ("b", "An oil leak"),
        ("c", "Leaking oil"),
    ]
    (root,) = result["reports"][0]["root_causes"]
    assert [step["sentence"] for step in root["chain"]] == [
        "🔥 Oil leaked.",
        "The fire spread.",
        "The cook was burned.",
    ]
    assert all(reports[0]["text"][step["start"] : step["end"]] == step["phrase"] for step in root["chain"])
    assert (result["reports"][4]["root_causes"], result["reports"][4]["note"]) == ([], "The report gives no cause.")
    assert reports == untouched


def test_the_root_comes_first_then_what_joins_its_chain_and_a_report_counts_once(find):
    text = "[A *storm|storm], [a *flood|flood]. [Oil *leaked|oil leak], [more oil *leaked|oil leak], [*fire|fire]."
    result = find([incident("a", text, [(0, 1, 1.0), (2, 4, 0.8), (3, 4, 0.4)], root=3)])
    assert [root["phrase"] for root in result["reports"][0]["root_causes"]] == [
        "more oil leaked",
        "Oil leaked",
        "A storm",
    ]
    assert counts(result) == [("oil leak", 1), ("storm", 1)]


def test_two_events_in_one_phrase_are_one_cause(find):
    report = incident("a", "[A *lack of oil|lack of oil] caused [*wear|wear].")
    report["events"].append(report["events"][0] | {"start": 10, "end": 13})
    report["relations"].append({"cause": 2, "effect": 1})
    assert [root["phrase"] for root in find([report])["reports"][0]["root_causes"]] == ["A lack of oil"]


def test_a_chain_goes_on_through_another_mention(find):
    text = "[Oil *leaked|oil leak] and [*burned|fire]. [The *blaze|fire] [*closed the shop|closure]."
    result = find([incident("a", text, [(0, 1, 0.9), (2, 3, 0.9)], same=[[1, 2]])])
    (root,) = result["reports"][0]["root_causes"]
    assert [step["phrase"] for step in root["chain"]] == ["Oil leaked", "burned", "closed the shop"]


@pytest.mark.parametrize("seed", range(10))
def test_every_chain_is_a_path_to_an_outcome(seed):
    rng = random.Random(seed)
    graph = nx.DiGraph((a, b, {"score": rng.random()}) for b in range(12) for a in range(b) if rng.random() < 0.25)
    outcomes = set(rng.sample(sorted(node for node in graph if graph.pred[node]), 2))
    chains = root_chains(leading_to(graph, outcomes))
    assert chains and len({chain[0] for chain in chains}) == len(chains)
    for chain in chains:
        assert nx.is_path(graph, chain) and [node for node in chain if node in outcomes] == chain[-1:]


def test_of_counts_every_step_that_leads_to_the_outcome(find):
    toast = incident("f", "[The timer *broke|timer failure], so [the toast *burned|fire].")
    result = find([*workshop(), toast], of="a worker was burned")
    assert counts(result) == [("fire", 2), ("cable shorted", 1), ("oil leak", 1)]
    assert [quote["is_root"] for quote in result["causes"][0]["evidence"]] == [False, False]
    assert {report["note"] for report in result["reports"] if report["id"] in "bcef"} == {"No such outcome was found."}
    chain = find(workshop(), of="a fire")["reports"][0]["root_causes"][0]["chain"]
    assert [step["phrase"] for step in chain] == ["Oil leaked", "The fire"]


@pytest.mark.parametrize("per_round", [2, 3000])
def test_a_thing_never_counts_with_its_absence_even_under_one_wrong_name(find, monkeypatch, per_round):
    monkeypatch.setattr(own_types, "WORDINGS_PER_ROUND", per_round)
    phrases = ["He *wore gloves", "She *wore no gloves", "She was *wearing gloves", "He wasn't *wearing gloves"]
    reports = caused_by(*(f"{phrase}|missing gloves" for phrase in phrases))
    reports.append(incident("cut", "He did not [*wear gloves|missing gloves], so [work *stopped|work stoppage]."))
    result = find(reports)
    assert first_types(result)[1::2] == ["missing gloves"] * 2 and [n for _, n in counts(result)] == [3, 2]
    assert result["reports"][4]["root_causes"][0]["phrase"] == "not wear gloves"


@pytest.mark.parametrize(
    ("first", "second", "opposed"),
    [
        ("the door was locked", "the door was unlocked", True),
        ("the cap was removed", "the cap was not removed", True),
        ("prices rose", "prices fell", True),
        ("the valve was open", "the valve was closed", True),
        ("the alarm failed", "the alarm did not sound", False),
        ("the alarm failed", "the alarm broke", False),
        ("no. 2 engine stalled", "the engine stalled", False),
        ("failure to signal", "did not signal", False),
    ],
)
def test_opposites(first, second, opposed):
    assert are_opposed(stance_of(first), stance_of(second)) == opposed


def test_a_name_from_another_field_gives_way_to_the_reports_own_words(find):
    ferries = ["Ferries were *cancelled", "The ferry was *cancelled"]
    result = find(
        caused_by(*(f"{phrase}|flight cancellation" for phrase in ferries), "The yeast *expired|road closure")
    )
    (ferry, count), yeast = counts(result)
    assert (ferry[:4], count, yeast) == ("ferr", 2, ("yeast expired", 1))


def test_a_users_types_and_a_cause_that_fits_none(find):
    types = {
        "Leak": {"description": "fluid escapes", "examples": ["oil leak", "water leak"]},
        "Electrical": "a fault in wiring, a cable or a fuse",
    }
    result = find([*workshop(), *caused_by("The actors went on *strike|strike")], types=types)
    assert counts(result) == [("Leak", 3), ("Electrical", 1), (None, 1)]


def test_a_phrase_is_typed_in_its_sentence(find):
    types = {"Digging": "an excavator hit a buried pipe", "Overhead": "a crane touched a power cable in the air"}
    settings = ["While digging a trench, the backhoe", "As it was raised toward the electric wires, the crane's boom"]
    reports = [incident(s, f"{s} [*hit it|impact], so [work *stopped|work stoppage].") for s in settings]
    assert first_types(find(reports, types=types)) == ["Digging", "Overhead"]


def test_a_users_type_does_not_take_its_opposite(find):
    reports = caused_by("He *wore gloves|gloves", "He *wore no gloves|gloves")
    assert first_types(find(reports, types={"No gloves": ["was not wearing gloves"]})) == [None, "No gloves"]
    both = {"Worn": ["was wearing his gloves"], "Bare": ["was not wearing gloves"]}
    assert first_types(find(reports, types=both)) == ["Worn", "Bare"]


def test_counts_split_by_a_column(find):
    result = find(workshop(), by="Site")
    assert (result["groups"], result["causes"][0]["by"]) == ({"North": 2, "South": 3}, {"North": 2, "South": 1})


@pytest.mark.parametrize(
    ("cells", "by", "expected"),
    [
        (["2023-01-05", "2023-02-11T09:30:00", None], "when", ["2023-01", "2023-02", "(blank)"]),
        (["5 March 2019", "Jan 2, 2023", "unknown"], "when", ["2019", "2023", "unknown"]),
        (["25/01/2023", "01/02/2023"], "when", ["2023-01", "2023-02"]),
        (["03/01/2023", "01/02/2024"], "when:year", ["2023", "2024"]),
        (["2019-03-01", "2023-01-01"], "when:month", ["2019-03", "2023-01"]),
        ([2019.0, "May", "1.5", float("nan")], "when", ["2019", "May", "1.5", "(blank)"]),
    ],
)
def test_dates_go_by_year_or_month(cells, by, expected):
    assert split_reports([{"id": 1, "when": cell} for cell in cells], by) == expected


def test_links_without_roots_fall_back_on_sources_and_empty_reports_are_not_counted(find, caplog):
    old = {key: workshop()[0][key] for key in ("text", "relations")}
    old["events"] = [{"start": event["start"], "end": event["end"]} for event in workshop()[0]["events"]]
    result = find([old, {"id": "blank", "text": " ", "relations": []}])
    assert [(cause["type"], cause["share"]) for cause in result["causes"]] == [("leaked", 1)]
    assert "'blank'" in result["notes"][0] and "without roots" in result["notes"][1] and "sources" in caplog.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "site"}, "no columns but"),
        ({"types": {}}, "holds no types"),
        ({"of": " "}, "an outcome in words"),
        ({"threshold": 2}, "from 0 to 1"),
    ],
)
def test_bad_options_are_refused_before_any_report_is_read(find, options, message):
    with pytest.raises(InputError, match=message):
        find(["A text to read."], **options)


def test_the_command_says_what_to_do(eventdiff, links, tmp_path):
    (tmp_path / "types.yaml").write_text("# none yet\n")
    for flags, message in [
        (["--by", "plant"], "Choose one of ['site', 'date']"),
        (["--by", "site:year"], "does not hold dates"),
        (["--of", "the parliament voted"], "The nearest are"),
        (["--types", tmp_path / "types.yaml"], "types.yaml holds no types. Write one"),
        (["--output", tmp_path / "causes.svg"], ".xlsx"),
    ]:
        code, output, errors = eventdiff("causes", links, *flags)
        assert (code, output) == (1, "") and message in errors


def test_the_command_needs_no_torch_for_saved_links(links):
    program = "import sys; from hf_eventdiff.cli import main; main(); sys.exit('torch' in sys.modules)"
    run = subprocess.run([sys.executable, "-c", program, "causes", links], capture_output=True, check=True)
    assert counts(json.loads(run.stdout))[0] == ("oil leak", 3)


def test_the_terminal_view(find):
    assert causes_terminal_view(find(workshop(), by="site"), top=1).splitlines() == [
        "Root causes: 5 reports, 4 with a cause.",
        "",
        "  1. oil leak  3 of 5   60%  ####################",
        '     "Oil leaked"  a, b, c',
        "     North: 2 of 2, South: 1 of 3",
        "",
        "a",
        "  oil leak: Oil leaked -> The fire -> The cook was burned",
        "    🔥 Oil leaked. The fire spread. The cook was burned.",
        "",
        "Not shown: 1 more cause and 4 more reports. Raise --top, or pass --output causes.html.",
    ]


def test_only_the_models_root_has_a_confidence_even_if_it_has_no_link(find, tmp_path):
    text = "[Oil *leaked|oil leak]. [A *storm|storm] made [a *flood|flood]."
    known = [{"cause": 0, "effect": 2, "linked": False}]
    reports = [incident("a", text, [(1, 2, 0.9)], root_score=0.314, known=known, site="North")]
    result = find(reports)
    assert [root["confidence"] for root in result["reports"][0]["root_causes"]] == [0.314, None]
    assert find(reports, of="a flood")["reports"][0]["root_causes"][0]["confidence"] is None
    assert result["reports"][0]["columns"] == {"site": "North"}
    assert causes_terminal_view(result).splitlines()[-5:-1] == [
        "  oil leak: Oil leaked  (confidence 0.31)",
        "    Oil leaked.",
        "    No effect of the root cause was found.",
        "  storm: A storm -> a flood",
    ]
    for name in ("causes.reports.csv", "causes.xlsx"):
        write_causes(result, tmp_path / name)
    rows = csv_rows(tmp_path / "causes.reports.csv")
    assert [(row["confidence"], row["note"][:9]) for row in rows] == [("0.314", "No effect"), ("", "")]
    workbook = CalamineWorkbook.from_path(tmp_path / "causes.xlsx")
    sheet = workbook.get_sheet_by_name("Reports", load_merged_cells=False).to_python()
    assert [row[3] for row in sheet] == ["confidence", 0.314, ""]


def test_spreadsheets_hold_the_counts_and_no_formula(find, tmp_path):
    reports = workshop()
    reports[0] |= {"id": "=1+1", "site": "=A1"}
    result = find(reports, by="site")
    for name in ("causes.csv", "causes.reports.csv", "causes.xlsx"):
        write_causes(result, tmp_path / name)
    top = csv_rows(tmp_path / "causes.csv")[0]
    assert (top["cause"], top["reports"], top["site: South"], top["report_ids"]) == (
        "oil leak",
        "3",
        "1",
        "'=1+1; b; c",
    )
    rows = csv_rows(tmp_path / "causes.reports.csv")
    assert (rows[0]["site"], rows[4]["note"]) == ("'=A1", "The report gives no cause.")
    workbook = CalamineWorkbook.from_path(tmp_path / "causes.xlsx")
    ranking, _, evidence = (
        workbook.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in workbook.sheet_names
    )
    assert ranking[1][:3] == ["oil leak", 3, 0.6]
    assert evidence[1][:3] == ["oil leak", "=1+1", "=A1"]
    with zipfile.ZipFile(tmp_path / "causes.xlsx") as archive:
        assert not any(b"<f>" in archive.read(name) for name in archive.namelist())


def test_a_schemas_graphs_join_mentions_and_keep_two_fires_apart(encoder):
    text = "[A *fire|fire] began. [The *blaze|fire] [*burst a tank|tank rupture], which set off [another *fire|fire]."
    (graph,) = event_graphs([incident("a", text, [(1, 2, 0.9), (2, 3, 0.9)], same=[[0, 1]])], embedder=encoder)
    assert [graph.nodes[node]["type"] for node in nx.topological_sort(graph)] == ["fire", "burst a tank", "fire"]
    assert [place["text"] for place in graph.nodes[0]["evidence"]] == ["fire", "blaze"]


def typed(*edges):
    graph = nx.DiGraph(edges)
    nx.set_node_attributes(graph, {node: node for node in graph}, "type")
    return graph


@pytest.mark.parametrize(
    ("size", "expected"),
    [(SchemaSize(1), {"ab", "cb", "bd"}), (SchemaSize(1, 3), {"ab", "cb"}), (SchemaSize(6), {"ab", "cb", "bd", "eb"})],
)
def test_a_schema_leaves_out_no_link_with_more_support_than_one_it_draws(size, expected):
    graphs = [typed(pair) for pair in ["ab"] * 6 + ["cb"] * 5 + ["ba"] * 4 + ["bd"] * 3 + ["eb"] * 2 + ["fb"]]
    schema = with_common_links(typed("ab", "bd"), graphs, size)
    assert {schema.nodes[a]["type"] + schema.nodes[b]["type"] for a, b in schema.edges} == expected


def test_a_schema_repeats_a_type_only_where_one_leads_to_the_other():
    drawn = nx.DiGraph([(0, 1), (1, 2), (3, 4)])
    nx.set_node_attributes(drawn, dict(enumerate(["fire", "blast", "fire", "fire", "smoke"])), "type")
    schema = with_common_links(drawn, [drawn] * 2, SchemaSize())
    assert sorted(kind for _, kind in schema.nodes(data="type")) == ["blast", "fire", "fire", "smoke"]
    assert nx.is_weakly_connected(schema) and nx.is_directed_acyclic_graph(schema)
