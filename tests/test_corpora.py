import hashlib
import io
import shutil
import tarfile
from collections import Counter
from functools import cache
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest

from hf_eventdiff import InputError
from hf_eventdiff.data.corpora import CORPORA, load_corpus
from hf_eventdiff.data.corpora.base import shuffled_folds
from hf_eventdiff.data.documents import has_same, spans_of, validate_document
from hf_eventdiff.data.sentences import sentence_indices, sentences_of
from hf_eventdiff.data.sources import load_labelled
from hf_eventdiff.metrics import same_sentence_rule, score_causality

# Tiny corpora in the upstream formats.

SENTENCES = ["example report", "Rain set off floods , radio said .", "Roads closed ."]
ESL_TOPICS = [1, 3, 4, 5, 7, 8, 12, 13, 14, 16, 37, 41]
ESL_TEXT = "EventStoryLine/annotated_data/v0.9/1/1_1ecbplus.xml.xml"
ESL_LINKS = "EventStoryLine/evaluation_format/full_corpus/v0.9/event_mentions_extended/1/1_1ecbplus.tab"
CTB_ARCHIVE = "Causal-TimeBank/Causal-TimeBank-CAT.zip"
MECI_TEST = "meci-dataset/meci-v0.1-public/causal-en/test/test.ann.tsvx"
MECI_ROWS = [
    "Text\tFloods followed rain .\tRoads closed .",
    "Event\tT0\tclosed\tEVENT\t29",
    "Event\tT1\train\tEVENT\t16",
    "Event\tT2\tFloods\tEVENT\t0",
    "Relation\tT1\tT2\tCauseEffect\ttrue\train\tFloods",
    "Relation\tT2\tT1\tEffectCause\ttrue\tFloods\train",
    "Relation\tT0\tT1\tNoRel\ttrue\tclosed\train",
]
ENTITIES = b'<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><Document><token id="1">&b;</token></Document>'


def cat_xml(token_id, markable_id, markables, relations=""):
    words = [(number, word) for number, sentence in enumerate(SENTENCES) for word in sentence.split()]
    tokens = "".join(f'<token {token_id}="{n}" sentence="{s}">{word}</token>' for n, (s, word) in enumerate(words, 1))
    marked = ""
    for number, (tag, *anchors) in enumerate(markables, 1):
        inside = "".join(f'<token_anchor {token_id}="{anchor}"/>' for anchor in anchors)
        marked += f'<{tag} {markable_id}="{number}">{inside}</{tag}>'
    return f"<Document>{tokens}<Markables>{marked}</Markables><Relations>{relations}</Relations></Document>"


def zipped(members):
    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def ctb_xml(source=2):
    links = f'<CLINK id="1"><source id="{source}"/><target id="1"/></CLINK>'
    links += '<TLINK id="2"><source id="1"/><target id="3"/></TLINK>'
    return cat_xml("id", "id", [("EVENT", 6), ("EVENT", 3), ("EVENT", 12), ("C-SIGNAL", 4, 5)], links)


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.fixture
def tiny(tmp_path, monkeypatch):
    folder = tmp_path / "corpora"
    monkeypatch.setenv("EVENTDIFF_DATA_DIR", str(folder))
    occurrences = [("ACTION_OCCURRENCE", 6), ("ACTION_OCCURRENCE", 3), ("NEG_ACTION_STATE", 11, 12)]
    others = [("ACTION_CAUSATIVE", 4, 5), ("ACTION_REPORTING", 9), ("NON_HUMAN_PART", 8), ("ACTION_OCCURRENCE",)]
    for topic in ESL_TOPICS:
        text, links = (folder / name.replace("1/1_", f"{topic}/{topic}_") for name in (ESL_TEXT, ESL_LINKS))
        save(text, cat_xml("t_id", "m_id", occurrences + others))
        if topic != 41:
            save(links, "3\t6\tPRECONDITION\n11_12\t6\tFALLING_ACTION\n3\t11_12\tnull\n6\t9\tPRECONDITION\n")
    save(folder / CTB_ARCHIVE, zipped({f"news{number}.xml": ctb_xml() for number in range(10)}))
    for split in ("train", "dev", "test"):
        save(folder / MECI_TEST.replace("test", split), "\n".join(MECI_ROWS) + "\n")
    return folder


def triggers(document):
    return [document["text"][start:end] for start, end in spans_of(document["events"])]


def links(document):
    words = triggers(document)
    return [(words[link["cause"]], words[link["effect"]], link["directed"]) for link in document["relations"]]


def rows(splits):
    return {name: split.to_list() for name, split in splits.items()}


def test_event_story_line(tiny):
    splits = rows(load_corpus("esl"))
    assert [document["id"] for document in splits["test"]] == ["1_1ecbplus", "3_1ecbplus"]
    document = splits["test"][0]
    assert document["text"] == "\n\n".join(SENTENCES)
    assert [sentence["labelled"] for sentence in document["sentences"]] == [False, True, True]
    assert triggers(document) == ["Rain", "floods", "Roads closed"]
    expected = [("Rain", "floods", True), ("floods", "Roads closed", True), ("Rain", "Roads closed", False)]
    assert links(document) == expected

    topic_37, topic_41 = load_labelled("esl", "validation", "full")
    assert triggers(topic_37) == ["Rain", "set off", "floods", "said", "Roads closed"]
    assert (links(topic_37), links(topic_41)) == ([*expected, ("floods", "said", True)], [])
    with pytest.raises(InputError, match="no 'test' split"):
        load_labelled("esl", "test", "full")


def test_event_story_line_has_its_chains_as_same(tiny):
    save(tiny / ESL_LINKS.replace("event_mentions_extended", "coref_chain"), "3\t11_12 9 6\tPRECONDITION\n")
    chained, unchained = load_labelled("esl", "test")
    assert chained["same"] == [[1, 2]]
    assert not has_same(unchained)


def test_causal_timebank(tiny):
    splits = load_corpus("ctb")
    assert splits.num_rows == {"train": 8, "validation": 1, "test": 1}
    document = splits["test"][0]
    assert triggers(document) == ["Rain", "floods", "closed"]
    assert (links(document), document["pairs"]) == ([("Rain", "floods", True)], [[0, 1]])


@pytest.mark.parametrize(("protocol", "pairs"), [("all-pairs", None), ("listed", [[0, 1], [0, 1], [1, 2]])])
def test_meci(tiny, protocol, pairs):
    save(tiny / MECI_TEST, "\ufeff" + "\r\n".join(MECI_ROWS))
    document = load_corpus("meci-en", protocol)["test"][0]
    assert (document["id"], document["text"]) == ("test", "Floods followed rain . Roads closed .")
    assert spans_of(document["sentences"]) == [(0, 22), (23, 37)]
    assert triggers(document) == ["Floods", "rain", "closed"]
    assert (links(document), document["pairs"]) == ([("rain", "Floods", True)], pairs)


@pytest.mark.parametrize(
    ("name", "file"), [("esl", ESL_TEXT), ("esl", ESL_LINKS), ("ctb", CTB_ARCHIVE), ("meci-en", MECI_TEST)]
)
def test_an_edited_file_is_never_served_stale(tiny, name, file):
    before = links(load_corpus(name)["test"][0])
    if name == "ctb":
        save(tiny / file, zipped({f"news{number}.xml": ctb_xml(source=3) for number in range(10)}))
    else:
        # Edits that keep the file's size.
        text = (tiny / file).read_text()
        save(tiny / file, text.replace("Rain", "Snow").replace("rain", "snow").replace("3\t6\t", "6\t3\t"))
    assert links(load_corpus(name)["test"][0]) != before


def meci_with(row):
    return "\n".join([*MECI_ROWS, row])


BROKEN = {
    "cut xml": ("esl", ESL_TEXT, "<Document><token>", "1_1ecbplus.xml.xml: cannot be read as XML: .*line 1"),
    "entities": ("esl", ESL_TEXT, ENTITIES, "1_1ecbplus.xml.xml: .*EntitiesForbidden"),
    "unknown token": ("esl", ESL_TEXT, cat_xml("t_id", "m_id", [("ACTION_STATE", 99)]), "xml: .*unknown token 99"),
    "stray file": ("esl", ESL_TEXT.replace("1_1", "copy_1"), "<Document/>", "copy_1ecbplus.xml.xml: expected a name"),
    "unknown event": ("esl", ESL_LINKS, "\n3\t7\tPRECONDITION", "1_1ecbplus.tab, line 2"),
    "unknown link type": ("esl", ESL_LINKS, "3\t6\tFALLING", "1_1ecbplus.tab, line 1"),
    "not a zip": ("ctb", CTB_ARCHIVE, "<html>", "CAT.zip: File is not a zip"),
    "entities in a zip": ("ctb", CTB_ARCHIVE, zipped({"a.xml": ENTITIES}), "CAT.zip.a.xml: .*EntitiesForbidden"),
    "link to a signal": ("ctb", CTB_ARCHIVE, zipped({"a.xml": ctb_xml(4)}), "a.xml: CLINK 1 does not join"),
    "member outside": ("ctb", CTB_ARCHIVE, zipped({"../a.xml": ctb_xml()}), "CAT.zip is refused: '../a.xml'"),
    "too few files": ("ctb", CTB_ARCHIVE, zipped({"a.xml": ctb_xml()}), "Causal-TimeBank is incomplete"),
    "wrong offset": ("meci-en", MECI_TEST, meci_with("Event\tT3\train\tEVENT\t15"), "test.ann.tsvx, line 8"),
    "unknown row type": ("meci-en", MECI_TEST, meci_with("Relation\tT0\tT1\tCause"), "test.ann.tsvx, line 8"),
    "bad bytes": ("meci-en", MECI_TEST, b"Text\ta\n\x81", "test.ann.tsvx: the text is neither UTF-8"),
}


@pytest.mark.parametrize("case", BROKEN)
def test_a_broken_file_is_named(tiny, case):
    name, file, content, message = BROKEN[case]
    save(tiny / file, content)
    with pytest.raises(InputError, match=message):
        load_corpus(name)


def test_a_copy_without_its_links_is_refused(tiny):
    shutil.rmtree((tiny / ESL_LINKS).parents[1])
    with pytest.raises(InputError, match="holds no links"):
        load_corpus("esl")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("ESL",), "no corpus 'ESL'. Choose from"),
        (("esl", "listed"), "no protocol 'listed'. Choose from"),
        (("esl", "topic", 5), "folds 0 to 4, got 5"),
        (("ctb", None, 0.5), "folds 0 to 9, got 0.5"),
        (("meci-da",), "meci-dataset does not hold MECI"),
        (("esl", None, 0, "elsewhere"), "elsewhere.EventStoryLine does not hold"),
    ],
)
def test_wrong_arguments(tiny, arguments, message):
    with pytest.raises(InputError, match=message):
        load_corpus(*arguments)


def test_a_folder_does_not_hide_the_corpus_of_its_name(tiny, monkeypatch, caplog):
    monkeypatch.chdir(tiny)
    save(tiny / "ctb/own.jsonl", '{"text": "Own.", "events": [], "relations": []}')
    assert load_labelled("ctb", "test")[0]["text"] == "\n\n".join(SENTENCES)
    assert "Write ./ctb" in caplog.text
    assert load_labelled("./ctb", "test")[0]["text"] == "Own."


def test_shuffled_folds_are_even_and_ignore_the_order_of_files():
    ids = [f"document{number}" for number in range(23)]
    assert shuffled_folds(ids, 5) == shuffled_folds(ids[::-1], 5)
    assert sorted(Counter(shuffled_folds(ids, 5).values()).values()) == [4, 4, 5, 5, 5]


@pytest.fixture
def mirror(tiny, tmp_path, serve, monkeypatch):
    """Downloads come from a loopback server. The function puts a corpus on it, as GitHub packs a commit."""
    root = tmp_path / "mirror"
    # A path of its own, since a port that comes round again would find another test's download in the cache.
    monkeypatch.setenv("EVENTDIFF_CORPUS_MIRROR", f"{serve(root)}/{tmp_path.name}/")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("EVENTDIFF_DATA_DIR")

    def publish(name, extra=None):
        builder = CORPORA[name][0]
        folder = builder.repository.split("/")[1]
        path = root / tmp_path.name / builder.repository / "archive" / f"{builder.commit}.tar.gz"
        path.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(path, "w:gz") as archive:
            archive.add(tiny / folder, f"{folder}-{builder.commit}")
            if extra:
                archive.addfile(extra)
        return path

    return publish


@pytest.mark.parametrize("name", ["esl", "ctb", "meci-en"])
def test_a_download_equals_the_local_copy_and_is_kept(tiny, mirror, name):
    archive = mirror(name)
    assert rows(load_corpus(name)) == rows(load_corpus(name, data_dir=tiny))
    archive.unlink()
    other = {"protocol": "listed"} if name == "meci-en" else {"fold": 1}
    assert rows(load_corpus(name, **other)) == rows(load_corpus(name, data_dir=tiny, **other))


def test_a_failed_download_says_what_to_do(mirror):
    with pytest.raises(InputError, match=r"Could not download http://127.0.0.1.*\.tar\.gz.*EVENTDIFF_DATA_DIR"):
        load_corpus("meci-en")


@pytest.mark.parametrize("damage", [lambda content: b"<html>Log in</html>", lambda content: content[:-150]])
def test_a_damaged_download_is_not_kept(mirror, damage):
    archive = mirror("meci-en")
    archive.write_bytes(damage(archive.read_bytes()))
    with pytest.raises(InputError, match="is not a complete tar archive"):
        load_corpus("meci-en")
    mirror("meci-en")
    assert load_corpus("meci-en")["test"].num_rows == 1


@pytest.mark.parametrize("kind", ["relative", "absolute", "link"])
def test_an_archive_with_a_member_outside_its_folder_is_refused(mirror, tmp_path, kind):
    member = tarfile.TarInfo({"relative": "../outside", "absolute": str(tmp_path / "outside"), "link": "link"}[kind])
    if kind == "link":
        member.type, member.linkname = tarfile.SYMTYPE, "../outside"
    mirror("meci-en", member)
    with pytest.raises(InputError, match="is refused: .*outside' points outside"):
        load_corpus("meci-en")
    assert not (tmp_path / "outside").exists()


# The real corpora.


@pytest.fixture(scope="module")
def real(corpora_dir):
    return cache(lambda name, protocol=None, fold=0: load_corpus(name, protocol, fold, corpora_dir))


def everything(splits):
    return [document for split in splits.values() for document in split.to_list()]


def count(documents):
    counts = Counter(documents=len(documents))
    for document in documents:
        events = spans_of(document["events"])
        assert events == sorted(set(events)), "events are distinct and in text order"
        pairs = document["pairs"] or []
        assert pairs == sorted(pairs) and all(first < second for first, second in pairs), "pairs are in text order"
        assert validate_document(document)["relations"] == document["relations"]
        home = sentence_indices(sentences_of(document), events)
        counts.update("intra pairs" if first == second else "inter pairs" for first, second in combinations(home, 2))
        for link in document["relations"]:
            counts["intra links" if home[link["cause"]] == home[link["effect"]] else "inter links"] += 1
            counts.update({"links": 1, "without direction": not link["directed"]})
        counts.update({"events": len(events), "several tokens": sum(" " in word for word in triggers(document))})
        counts.update({"listed": len(pairs), "without links": not document["relations"]})
        counts.update("labelled" if sentence["labelled"] else "unlabelled" for sentence in document["sentences"])
    return counts


def assert_counts(documents, expected):
    counts = count(documents)
    assert {name: counts[name] for name in expected} == expected


def test_event_story_line_counts(real):
    documents = everything(real("esl", "full"))
    assert len({document["id"].split("_")[0] for document in documents}) == 22
    assert_counts(
        documents,
        {"documents": 258, "events": 5334, "several tokens": 589, "labelled": 1418, "unlabelled": 4574 - 1418}
        | {"intra links": 1770, "inter links": 3855, "without direction": 23, "without links": 5}
        | {"intra pairs": 10347, "inter pairs": 60232},
    )
    assert_counts(
        everything(real("esl", "topic")),
        {"events": 4695, "intra pairs": 7805, "intra links": 1746, "inter pairs": 46251, "inter links": 3833},
    )


def test_discontinuous_events_run_from_their_first_token_to_their_last(real, corpora_dir):
    read = {document["id"]: triggers(document) for document in everything(real("esl", "full"))}
    discontinuous = 0
    for file in Path(corpora_dir, ESL_TEXT).parents[1].glob("*/*.xml.xml"):
        root = ElementTree.parse(file)
        words = {int(token.get("t_id")): token.text.strip() for token in root.iter("token")}
        for markable in root.iterfind("Markables/*"):
            ids = sorted(int(anchor.get("t_id")) for anchor in markable)
            if "ACTION_" in markable.tag and ids and ids[-1] - ids[0] >= len(ids):
                discontinuous += 1
                whole = " ".join(words[number] for number in range(ids[0], ids[-1] + 1))
                assert whole in read[file.name.removesuffix(".xml.xml")]
    assert discontinuous == 30


def test_causal_timebank_counts(real):
    assert_counts(
        everything(real("ctb", "intra")),
        {"documents": 183, "events": 6811, "links": 318, "intra links": 298, "intra pairs": 9721, "listed": 9721},
    )


@pytest.mark.parametrize(
    ("language", "sizes", "test_links", "rule_f1"),
    [
        ("en", [263, 88, 87], 372, {"listed": 67.2, "all-pairs": 17.3}),
        ("da", [312, 104, 103], 254, {"listed": 30.9, "all-pairs": 13.8}),
        ("es", [448, 149, 149], 278, {"listed": 22.7, "all-pairs": 9.2}),
        ("tr", [815, 271, 271], 1029, {"listed": 55.5, "all-pairs": 34.3}),
        ("ur", [319, 106, 106], 191, {"listed": 44.7, "all-pairs": 23.9}),
    ],
)
def test_meci_counts_and_the_same_sentence_rule(real, language, sizes, test_links, rule_f1):
    for protocol, f1 in rule_f1.items():
        splits = real(f"meci-{language}", protocol)
        assert [splits.num_rows[name] for name in ("train", "validation", "test")] == sizes
        assert len({name for split in splits.values() for name in split["id"]}) == sum(sizes)
        test = splits["test"].to_list()
        assert_counts(test, {"links": test_links})
        scores = score_causality([same_sentence_rule(document) for document in test], test)
        assert round(100 * scores["f1"], 1) == f1
        assert scores["gold"] == test_links * (2 if protocol == "listed" else 1)


def test_meci_english_lists_a_sample_of_the_pairs(real):
    counts = count(real("meci-en", "listed")["test"].to_list())
    assert (counts["listed"], counts["intra pairs"] + counts["inter pairs"]) == (2 * 372 + 3250, 16828)


@pytest.mark.parametrize(("name", "protocol"), [("esl", "full"), ("ctb", "intra"), ("meci-en", "listed")])
def test_links_point_the_way_that_their_connectives_do(real, name, protocol):
    forward = {
        "caused": True,
        "causing": True,
        "leading to": True,
        "due to": False,
        "caused by": False,
        "after": False,
        "because": False,
    }
    agrees = []
    for document in everything(real(name, protocol)):
        spans = spans_of(document["events"])
        for link in document["relations"]:
            first, second = sorted((link["cause"], link["effect"]))
            between = document["text"][spans[first][1] : spans[second][0]]
            cues = [cue for cue in forward if f" {cue} " in between]
            if cues and len(between) < 50:
                agrees.append(forward[cues[-1]] == (link["cause"] == first))
    assert len(agrees) > 10 and sum(agrees) / len(agrees) > 0.8


def assert_folds(folds):
    """Each fold parts the same documents, and the test splits part those that are not always for validation."""
    ids = [{name: list(split["id"]) for name, split in fold.items()} for fold in folds]
    whole = sorted({name for split in ids[0].values() for name in split})
    assert all(sorted(name for split in fold.values() for name in split) == whole for fold in ids)
    development = set.intersection(*(set(fold["validation"]) for fold in ids))
    assert sorted([*development, *(name for fold in ids for name in fold["test"])]) == whole
    return ids


@pytest.mark.parametrize(
    ("name", "protocol", "folds"), [("esl", "topic", 5), ("esl", "shuffled", 5), ("ctb", "intra", 10)]
)
def test_folds_are_disjoint_and_complete(tiny, name, protocol, folds):
    ids = assert_folds([load_corpus(name, protocol, fold) for fold in range(folds)])
    if name == "esl":
        assert ids[0]["validation"] == ["37_1ecbplus", "41_1ecbplus"]
    else:
        assert [fold["validation"] for fold in ids] == [fold["test"] for fold in ids[1:] + ids[:1]]


@pytest.mark.parametrize(
    ("name", "protocol", "size", "digest"), [("esl", "shuffled", 47, "d4ad3b69"), ("ctb", "intra", 19, "5d51ca9c")]
)
def test_shuffled_folds_never_change(real, name, protocol, size, digest):
    ids = sorted(real(name, protocol)["test"]["id"])
    assert (len(ids), hashlib.sha256(" ".join(ids).encode()).hexdigest()[:8]) == (size, digest)


def test_topic_folds_go_by_number(real):
    topics = {name: {int(name.split("_")[0]) for name in split["id"]} for name, split in real("esl", "topic").items()}
    assert (topics["test"], topics["validation"], len(topics["train"])) == ({1, 3, 4, 5}, {37, 41}, 16)
