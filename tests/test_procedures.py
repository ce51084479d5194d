"""The schema of an event log: its steps, their order and the waits between them."""

import json
import logging
import random
import subprocess
import sys
from itertools import pairwise, permutations
from pathlib import Path

import networkx as nx
import pytest

from hf_eventdiff.analysis.induction import induce_schema
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.graphs import to_record
from hf_eventdiff.errors import InputError
from hf_eventdiff.render import SCHEMA_FORMATS, schema_terminal_view, write_schema

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

DIAMOND = ["ab", "ac", "bd", "cd"]


def read(rows, header="case,activity,time"):
    Path("log.csv").write_text("\n".join([header, *rows]) + "\n")
    return list(read_graphs("log.csv"))


def log(cases):
    """Each letter of a case is a step."""
    return read(f"{name},{step},{time}" for name, case in enumerate(cases) for time, step in enumerate(case))


def edges(schema):
    return sorted(schema.nodes[a]["type"] + schema.nodes[b]["type"] for a, b in schema.edges)


def steps(schema):
    return "".join(kind for _, kind in schema.nodes(data="type"))


@pytest.mark.parametrize(
    "cases, expected",
    [
        (["abcd", "acbd"], DIAMOND),
        (["abcd"] * 14 + ["acbd"] * 6, DIAMOND),
        (["a" + "".join(middle) + "e" for middle in permutations("bcd")], ["ab", "ac", "ad", "be", "ce", "de"]),
        (["abd", "acd"] * 3, DIAMOND),
        (["abcd"] * 19 + ["acbd"], ["ab", "bc", "cd"]),
        # Two cases that break every order count for less than two that break one.
        (["abcd"] * 10 + ["dcba"] * 2, ["ab", "bc", "cd"]),
        (["abcd"] * 10 + ["acbd"] * 2, DIAMOND),
        (["abcbd"] * 4 + ["abd"], ["ab", "bc", "bd", "cb"]),
        (["abcd"] * 7 + ["abcbcd"] * 3, ["ab", "bc", "cd"]),
        (["abd", "acd"] * 5 + ["abcd"], DIAMOND),
        (["abc"], ["ab", "bc"]),
        (["a"], []),
    ],
)
def test_only_the_orders_that_cases_agree_on_are_drawn(cases, expected):
    assert edges(induce_schema(log(cases))) == expected


def test_no_path_joins_steps_that_come_in_either_order():
    assert edges(induce_schema(log(["axb"] * 4 + ["ab"] * 4 + ["ba"] * 8))) in (["ax"], ["xb"])
    assert len(edges(induce_schema(log(["ab", "bc", "ca"] * 3)))) == 1


@pytest.mark.parametrize("start", [2, 3])
def test_steps_at_the_same_time_stand_side_by_side(start):
    spans = ["a,0,1", "b,2,5", f"c,{start},6", "d,7,8"]
    cases = read([f"{name},{span}" for name in range(6) for span in spans], "case,activity,start,end")
    assert edges(induce_schema(cases)) == DIAMOND


def test_random_runs_of_a_procedure_give_it_back_in_any_order_of_the_cases():
    rng = random.Random(0)
    for _ in range(5):
        truth = nx.DiGraph((a, b) for a, b in permutations("abcde", 2) if a < b and rng.random() < 0.4)
        cases = log(rng.choices(list(nx.all_topological_sorts(truth)), k=100))
        schema = induce_schema(cases)
        assert edges(schema) == sorted(a + b for a, b in nx.transitive_reduction(truth).edges)
        assert to_record(induce_schema(cases[::-1])) == to_record(schema)


def test_rare_steps_are_left_out_and_counted(caplog):
    cases = log(["abc"] * 37 + ["axc", "ayc", "zabc"])
    schema = induce_schema(cases)
    assert (steps(schema), edges(schema), schema.graph["steps_left_out"]) == ("abc", ["ab", "bc"], 3)
    assert "Left out 3 of 6 steps" in caplog.text and "3 steps left out" in schema_terminal_view(schema)
    assert edges(induce_schema(cases, min_events=6)) == ["ab", "ax", "ay", "bc", "xc", "yc", "za"]


def test_a_long_chain_is_whole_unless_it_is_bounded(caplog):
    names = [f"step {number}" for number in range(30)]
    cases = log([names] * 20)
    schema = induce_schema(cases)
    assert steps(schema) == "".join(names) and list(schema.edges) == list(pairwise(range(30))) and not caplog.text
    bounded = induce_schema(cases, max_events=4, max_edges=2)
    assert (steps(bounded), len(bounded.edges)) == ("".join(names[:4]), 2)
    assert "Raise max_events" in caplog.text and "Raise max_edges" in caplog.text
    with pytest.raises(InputError, match="min_events <= max_events"):
        induce_schema(cases, min_events=5, max_events=4)


def timed_cases():
    rows = [f"{name},a,2024-03-01 08:00,2024-03-01 08:30" for name in range(3)]
    rows += [f"{name},b,2024-03-01 {hour}:00,2024-03-01 23:00" for name, hour in enumerate(["09", "10", "22"])]
    return read(rows, "case,activity,start,end")


@pytest.mark.parametrize("suffix", SCHEMA_FORMATS)
def test_every_format_shows_the_median_wait(suffix):
    write_schema(induce_schema(timed_cases()), f"schema{suffix}")
    expected = "5400.0" if suffix in (".json", ".jsonl", ".csv", ".graphml") else "wait 1.5 h"
    assert expected in Path(f"schema{suffix}").read_text("utf-8")


def test_a_log_saved_as_graphs_gives_the_same_schema():
    cases = timed_cases()
    Path("cases.jsonl").write_text("".join(json.dumps(to_record(case)) + "\n" for case in cases))
    schema = induce_schema(read_graphs("cases.jsonl"))
    assert to_record(schema) == to_record(induce_schema(cases)) and "wait 1.5 h" in schema_terminal_view(schema)


def test_a_wait_is_real_time_since_the_last_repeat():
    night = read(["1,a,2024-03-31 01:00 Europe/Berlin", "1,b,2024-03-31 04:00 Europe/Berlin"])
    assert induce_schema(night).edges[0, 1]["median_wait"] == 7200
    schema = induce_schema(log(["ab", "ab", "ab", "aaaab", "aaab"]))
    assert schema.edges[0, 1] == {"support": 1, "count": 5, "median_wait": 1} and "time_unit" not in schema.graph
    assert induce_schema(log(["aab"])).edges[1, 2]["median_wait"] == 1


def test_a_log_without_times_has_no_waits():
    events = "".join(f'<event><string key="concept:name" value="{step}"/></event>' for step in "ab")
    Path("log.xes").write_text(f"<log><trace>{events}</trace></log>")
    assert induce_schema(read_graphs("log.xes")).edges[0, 1] == {"support": 1, "count": 1}


def test_validation_cases_check_the_edges(caplog):
    caplog.set_level(logging.INFO, "hf_eventdiff")
    assert edges(induce_schema(log(["abc"]), log(["acb", "ab"]))) == ["ab", "bc"]
    assert "2 times out of 3" in caplog.text


def test_the_command_answers_without_torch():
    log(["abcd", "acbd"])
    code = "import sys, hf_eventdiff.cli as cli; cli.main(['schema', 'log.csv']); sys.exit('torch' in sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    assert json.loads(done.stdout)["edges"] == [[0, 1], [0, 2], [1, 3], [2, 3]]


def test_degm_is_trained_on_request_and_adds_no_order():
    from toy_graphs import SMALL_MODEL

    options = {"model": SMALL_MODEL, "max_steps": 1, "num_candidates": 4, "decoding": "consensus", "use_cpu": True}
    schema = induce_schema(log(["abcd", "acbd"] * 3), model_dir="model", **options)
    assert edges(schema) == DIAMOND and Path("model/model.safetensors").exists()
    assert json.loads(Path("model/schema.json").read_text()) == to_record(schema)
    assert "validation" not in json.loads(Path("model/results.json").read_text())
    assert "type_f1" not in Path("model/README.md").read_text("utf-8")


def test_a_training_recipe_counts_a_log_too():
    from toy_graphs import SMALL_MODEL

    from hf_eventdiff.training.schema import train_schema
    from hf_eventdiff.training.schema_recipe import SchemaRecipe

    log(["abcd", "acbd"] * 3)
    options = {"model": SMALL_MODEL, "max_steps": 1, "num_candidates": 4, "use_cpu": True}
    schema = train_schema(SchemaRecipe(output_dir="model", train=["log.csv"], test=["log.csv"], **options)).schema
    assert edges(schema) == DIAMOND
    assert json.loads(Path("model/schema.json").read_text()) == to_record(schema)
    assert json.loads(Path("model/results.json").read_text()).keys() & {"validation", "test"} == {"test"}


def test_other_graphs_go_to_degm_and_a_cut_is_reported(monkeypatch, caplog):
    chain = {"events": [{"type": str(number)} for number in range(30)], "edges": list(pairwise(range(30)))}
    sizes = []

    def train(recipe, graphs, validation):
        sizes.append(recipe.size)
        return graphs[0].subgraph(range(25))

    monkeypatch.setattr("hf_eventdiff.analysis.induction._train", train)
    assert len(induce_schema([chain] * 3)) == 25 and "Left out 5 event types" in caplog.text
    assert sizes == [{"min_events": 10, "max_events": 25, "max_edges": 60}]
