"""Causes in five languages, from saved links and with the real multilingual sentence encoder."""

import argparse
import json
from collections import defaultdict
from functools import cache

import pytest
from test_causes import counts, first_types
from toy_incidents import incident, workshop

from hf_eventdiff.analysis import trigger_vectors
from hf_eventdiff.analysis.causes import find_causes
from hf_eventdiff.analysis.document_graphs import event_graphs
from hf_eventdiff.analysis.minilm import MiniLM
from hf_eventdiff.analysis.stance import are_opposed, stance_of
from hf_eventdiff.cli.model_options import add_model_arguments

LEAKS = {
    "da": "[Der *lækkede olie|oil leak], og [der gik *ild i motoren|fire].",
    "es": "[Una *fuga de aceite|oil leak] provocó [un *incendio|fire].",
    "tr": "[Yağ *sızıntısı|spill] yüzünden [*yangın çıktı|fire].",
    "ur": "[تیل کے *رساؤ|oil leak] سے [*آگ لگ گئی|ignition]۔",
}
RAINS = {
    "da": "[Kraftig *regn|heavy rain] gjorde, at [vejen blev *lukket|road closure].",
    "es": "Por [las fuertes *lluvias|storm], [se *cerró la carretera|road closure].",
    "tr": "[Şiddetli *yağmur|heavy rain] nedeniyle [yol *kapandı|road closure].",
    "ur": "[شدید *بارش|heavy rain] سے [سڑک *بند ہو گئی|road closure]۔",
}
load_once = cache(MiniLM)


@pytest.fixture(autouse=True)
def encoders_are_loaded_once(monkeypatch):
    monkeypatch.setattr(trigger_vectors, "MiniLM", load_once)


def saved(name, marked, **fields):
    return incident(name, marked, model_language="mul", **fields)


def mixed():
    """One report from the English model, four more of leaks, and four of rain."""
    return [workshop()[1], *(saved(code, text) for texts in (LEAKS, RAINS) for code, text in texts.items())]


def caused_by(*events):
    return [saved(n, f"[{event}]: [*stop|work stoppage].") for n, event in enumerate(events)]


def test_saved_links_of_both_models_count_together_with_no_options(eventdiff, tmp_path):
    (tmp_path / "links.jsonl").write_text("".join(json.dumps(report) + "\n" for report in mixed()))
    _, output, _ = eventdiff("causes", tmp_path / "links.jsonl")
    assert counts(json.loads(output)) == [("oil leak", 5), ("rain", 4)]


def test_a_schemas_graphs_share_types_across_languages():
    graphs = event_graphs(mixed()[:5], ["en", *LEAKS])
    assert {graph.nodes[0]["type"] for graph in graphs} == {"oil leak"}


def test_english_links_never_load_the_multilingual_encoder(monkeypatch):
    monkeypatch.setattr(trigger_vectors, "WithoutVagueness", pytest.fail)
    reports = [report | {"language": "es"} for report in workshop()]
    assert counts(find_causes(reports)) == counts(find_causes(reports, language="en-GB"))


@pytest.mark.parametrize("outcome", ["a fire", "der gik ild i noget", "un incendio", "yangın çıktı", "آگ لگ گئی"])
def test_an_outcome_in_any_language_is_found_in_all(outcome):
    assert counts(find_causes(mixed(), of=outcome)) == [("oil leak", 5)]


UNKNOWN_WORD = pytest.mark.xfail(reason="the sentence encoder does not know this word for a leak", strict=True)


@pytest.mark.parametrize(
    "types",
    [
        ["Leak", "Bad weather"],
        ["Sızıntı", "Kötü hava"],
        *(
            pytest.param(names, marks=UNKNOWN_WORD)
            for names in (["Lækage", "Dårligt vejr"], ["Fuga", "Mal tiempo"], ["رساؤ", "خراب موسم"])
        ),
        {"Lækage": "olie eller gas løber ud", "Dårligt vejr": None},
        {"Fuga": "derrame de aceite, escape de gas", "Mal tiempo": None},
        {"رساؤ": "تیل بہنا، گیس نکلنا", "خراب موسم": None},
    ],
)
def test_types_in_any_language_take_causes_in_all(types):
    assert counts(find_causes(mixed(), types=types)) == list(zip(types, (5, 4), strict=True))


def test_a_thing_never_counts_with_its_absence_in_any_language():
    worn = ["Han *bar handsker", "*Llevaba guantes", "Eldiven *takıyordu", "دستانے *پہنے تھے"]
    bare = ["Han *bar ikke handsker", "*Trabajaba sin guantes", "Eldiven *takmıyordu", "دستانے نہیں *پہنے تھے"]
    reports = caused_by(*(f"{phrase}|missing gloves" for phrase in worn + bare))
    reports.append(saved("cut", "Han havde ikke [*handsker på|missing gloves]: [*stop|work stoppage]."))
    names = first_types(find_causes(reports))
    assert names[4:] == ["missing gloves"] * 5 and "missing gloves" not in names[:4]


@pytest.mark.parametrize(
    ("first", "second", "opposed"),
    [
        ("the pressure rose", "basınç düştü", True),
        ("ventilen var åben", "la válvula estaba cerrada", True),
        ("kapı kilitlendi", "kapı kilitlenmedi", True),
        ("manglende smøring", "falta de lubricación", False),
        ("la unidad se detuvo", "the unit stopped", False),
        ("telsiz bozuldu", "the radio broke", False),
        ("an immediate medical check", "lægetjek", False),
    ],
)
def test_opposites(first, second, opposed):
    assert are_opposed(stance_of(first, english=False), stance_of(second, english=False)) == opposed


def test_a_group_without_a_fitting_type_takes_an_english_phrase_or_a_guess():
    (foreign,) = caused_by("Se *canceló el ferry|flight cancellation")
    assert first_types(find_causes([foreign])) == ["flight cancellation? (se canceló el ferry)"]
    english = incident("en", "[The ferry was *cancelled|flight cancellation]: [*stop|work stoppage].")
    assert first_types(find_causes([foreign, english])) == ["ferry was cancelled"] * 2


@pytest.mark.parametrize(
    ("flags", "model"),
    [
        ("", "causality-en"),
        ("--language en-GB", "causality-en"),
        ("--language da", "causality-multilingual"),
        ("--model causality-en --language da", "causality-en"),
        ("--language da --model mine", "mine"),
    ],
)
def test_the_language_picks_the_model_unless_the_user_does(flags, model):
    parser = argparse.ArgumentParser()
    add_model_arguments(parser)
    assert parser.parse_args(flags.split()).model == model


def test_the_language_picks_the_model_in_python_too(monkeypatch):
    monkeypatch.setattr("hf_eventdiff.analysis.reading.pretrained", pytest.fail)
    with pytest.raises(pytest.fail.Exception, match="causality-multilingual"):
        find_causes(["Pumpen svigtede."], language="da")


def test_the_recipe_counts_translations_that_join_their_original(script):
    english = {"leak": workshop()[1], "rain": incident("r", "[Heavy *rain|heavy rain] [*closed it|road closure].")}
    spanish = {"leak": saved("a", LEAKS["es"]), "rain": saved("b", LEAKS["es"])}
    shares = script("evaluate_languages").grouping({"en": english, "es": spanish})
    assert shares == {"es": 0.5, "all": 0.5, "different_passages": 0.5, "pairs": 2}


def test_the_app_picks_the_encoder_for_each_upload(tmp_path):
    pytest.importorskip("gradio")
    from hf_eventdiff.cli.app_interface import Jobs

    jobs, links = Jobs(pytest.fail, {}), tmp_path / "links.jsonl"
    settings = defaultdict(str, uploads=[str(links)], date_order="Day first")
    for reports, leaks in [(workshop(), 3), (mixed(), 5)]:
        links.write_text("".join(json.dumps(report) + "\n" for report in reports))
        assert counts(jobs.causes(settings, lambda: None).at(0))[0] == ("oil leak", leaks)
