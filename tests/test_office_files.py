"""Workbooks, Word and PDF files, web pages and XES: what is read of them, their limits, and damage."""

import gzip
import random
import tracemalloc
from datetime import datetime
from pathlib import Path

import pytest
from test_files import save
from test_table_files import typed

from hf_eventdiff import InputError
from hf_eventdiff.data.document_files import read_documents
from hf_eventdiff.data.fields import page_at
from hf_eventdiff.data.graph_files import read_graphs
from hf_eventdiff.data.input_kind import input_kind
from hf_eventdiff.render import terminal_view, write_documents

pytestmark = pytest.mark.usefixtures("in_temporary_folder")

ONE, TWO = "Ice blocked the pipe.", "A belt snapped."
TRACES = [("a", [("fix", "2024-05-01T09:00:00Z"), ("alarm", "2024-05-01T10:00:00+02:00")])]


@pytest.fixture
def make(script):
    return script("sample_files")


def read(name, content, **options):
    reader = read_graphs if ".xes" in name else read_documents
    return list(reader(save(name, content), **options))


def paragraph(text):
    return f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>"


def test_a_workbook_with_a_cover_a_title_and_merged_cells(make, caplog):
    rows = [["Report"], [], ["ID", "Site", "Day", "Narrative"], [1041, "Oslo", datetime(2024, 5, 1), ONE], []]
    rows += [[1042, "Bodø", datetime(2024, 5, 2, 9, 30), TWO], [1043, None, 0.1, ONE], [1044]]
    sheets = {
        "Cover": make.sheet_xml([["Read this first"]]),
        "2024": make.sheet_xml(rows, ["A1:D1", "B6:B7", "D7:D8"]),
        "Old": make.sheet_xml([["text"], [TWO]]),
    }
    assert read("a.xlsx", make.xlsx(sheets)) == [
        {"id": "1041", "text": ONE, "Site": "Oslo", "Day": "2024-05-01"},
        {"id": "1042", "text": TWO, "Site": "Bodø", "Day": "2024-05-02 09:30:00"},
        {"id": "1043", "text": ONE, "Site": "Bodø", "Day": "0.1"},
    ]
    assert "not ['Old']" in caplog.text and "merged with the row above: 1" in caplog.text
    assert input_kind("a.xlsx") == "documents"
    for sheet in ("old", "3"):
        assert list(read_documents("a.xlsx", sheet=sheet)) == [{"id": "a.xlsx, sheet Old, row 2", "text": TWO}]
    with pytest.raises(InputError, match=r"no sheet 'New'.*\['Cover', '2024', 'Old'\]"):
        list(read_documents("a.xlsx", sheet="New"))


def test_a_log_in_a_workbook(make):
    day, clock = datetime(2024, 5, 1), datetime(1899, 12, 30, 23)
    rows = [["Case", "Task", "Date", "Time"], [1, "fix", day.replace(day=2), clock.replace(hour=7)]]
    save("a.xlsx", make.xlsx({"Log": make.sheet_xml([*rows, [None, "alarm", day, clock]], ["A2:A3"])}))
    assert (input_kind("a.xlsx"), typed("a.xlsx")) == ("graphs", {"1": [("alarm", "fix")]})


def test_word_gives_what_a_reader_sees(make):
    box = f"<w:r><w:pict><w:txbxContent>{paragraph('In a box.')}</w:txbxContent></w:pict></w:r>"
    changes = "<w:del><w:r><w:delText>Mud</w:delText></w:r></w:del><w:ins><w:r><w:t>Ice</w:t></w:r></w:ins>"
    body = f'<w:p>{changes}{box}<w:r><w:t xml:space="preserve"> blocked the pipe.</w:t></w:r></w:p><w:p/>'
    body += f"<w:tbl><w:tr><w:tc>{paragraph('09:54')}</w:tc><w:tc>{paragraph(TWO)}</w:tc></w:tr></w:tbl>"
    assert read("a.docx", make.docx(body))[0]["text"] == f"{ONE}\n\nIn a box.\n\n09:54\n\n{TWO}"


def test_a_web_page_gives_what_a_reader_sees():
    page = """<title>Status</title><style>p {}</style><nav><a>Home</a></nav><h1>Caf&eacute;</h1>
    <p>Ice <b>blocked</b>\n the pipe.<script>if (a < b) run("<p>")</script><div hidden><div>No</div>No</div>
    <ul><li>A belt snapped.<li>One<br>Two</ul><footer>Legal</footer>"""
    assert read("a.html", page)[0]["text"] == f"Café\n\n{ONE}\n\n{TWO}\n\nOne\nTwo"
    page = '<meta charset="windows-1251"><p>Cookies</p><main><p>Насос встал.</main>'
    assert read("a.htm", page.encode("cp1251"))[0]["text"] == read("a.htm", page)[0]["text"] == "Насос встал."


def test_a_sentence_goes_on_over_a_page_break_and_evidence_has_its_page(make):
    bodies = [
        [(720, "Findings"), (690, "The line was cold."), (676, "Years of corro-"), (662, "sion in the pipe")],
        [(720, "caused a leak.")],
        [],
        [(720, "Pump 4 failed.")],
    ]
    pages = [[(40, f"Page {n} of 4"), *body, (760, "Plant report 2024")] for n, body in enumerate(bodies, 1)]
    (document,) = read("a.pdf", make.pdf(pages))
    text = "Findings\n\nThe line was cold.\nYears of corrosion\nin the pipe\ncaused a leak.\n\nPump 4 failed."
    assert document["text"] == text
    assert [page_at(document, text.index(word)) for word in ("pipe", "caused", "Pump")] == [1, 2, 4]
    events = [{"start": text.index(word), "end": text.index(word) + 4} for word in ("corrosion", "leak")]
    document |= {"events": events, "relations": [{"cause": 0, "effect": 1}]}
    write_documents(document, "a.csv")
    header, row = Path("a.csv").read_text("utf-8").splitlines()
    assert header.endswith(",cause_page,effect_page") and row.endswith(",1,2") and "page 1" in terminal_view(document)


def test_body_lines_that_repeat_on_each_page_stay(make):
    pages = [[(720, f"Pump {n} failed."), (706, "It was replaced"), (692, "that day.")] for n in range(3)]
    assert read("a.pdf", make.pdf(pages))[0]["text"].count("failed.\nIt was replaced\nthat day.") == 3


def test_the_footer_of_a_single_page_stays_out_of_the_sentences(make):
    for footer, kept in (("Internal. Page 1 of 1", ""), ("Plant report", "Plant report\n\n")):
        assert read("a.pdf", make.pdf([[(40, footer), (720, "Pump 4 failed.")]]))[0]["text"] == f"{kept}Pump 4 failed."


def test_xes(make):
    content = make.xes([*TRACES, ("a", [("open", ""), ("close", "")])])
    nested = b'<string key="by" value="x"><string key="concept:name" value="no"/></string></event>'
    content = content.replace(b"</event>", nested)
    for file in (save("in/a.xes", content), save("packed/a.xes.gz", gzip.compress(content)), "packed"):
        assert (input_kind(file), typed(file)) == ("graphs", {"a": [("alarm", "fix")], "a (2)": [("open", "close")]})


def test_files_that_cannot_be_read_are_named_with_the_cause(make):
    key = f"<{'ab' * 32}>"
    locked = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -1 /O {key} /U {key} >> /ID [<01> <01>]"
    entity = f'<!DOCTYPE a [<!ENTITY e SYSTEM "{Path(save("own.txt", "mine")).absolute().as_uri()}">]>'
    deep = "<a>" * 600 + "</a>" * 600
    for name, content, cause in [
        ("a.pdf", make.pdf([[], []]), "holds no text. If it is a scan"),
        ("a.pdf", make.pdf([[(700, ONE)]], locked), "is password-protected"),
        ("a.pdf", b"%PDF-1.4 cut", "is damaged"),
        ("a.xlsx", b"\xd0\xcf\x11\xe0" + bytes(600), "is password-protected"),
        ("a.xlsx", make.docx(""), "is damaged, or is no Excel workbook"),
        ("a.xlsx", make.xlsx({"a": deep}), "levels of nesting"),
        ("a.docx", make.docx(paragraph(ONE))[:-30], "is damaged"),
        ("a.docx", make.docx(paragraph("&e;"), entity), "declares entities"),
        ("a.docx", make.docx(deep), "levels of nesting"),
        ("a.xes", f"{entity}<log>&e;</log>", "declares entities"),
        ("a.xes", f"<log>{deep}</log>", "levels of nesting"),
        ("a.xes.gz", gzip.compress(make.xes(TRACES))[:-20], "damaged gzip"),
    ]:
        with pytest.raises(InputError, match=f"^{name}.*{cause}"):
            read(name, content)


def test_small_files_that_stand_for_huge_ones_are_refused_in_little_memory(make):
    corner = '<sheetData><row><c r="A1"><v>1</v></c></row><row><c r="XFD1048576"><v>1</v></c></row></sheetData>'
    files = {
        "a.docx": (make.docx(" " * 20_000_000), "EXPANSION"),
        "a.xes.gz": (gzip.compress(b" " * 20_000_000), "EXPANSION"),
        "a.xlsx": (make.xlsx({"a": corner}), "CELLS"),
    }
    tracemalloc.start()
    try:
        for name, (content, limit) in files.items():
            with pytest.raises(InputError, match=f"^{name}: .*EVENTDIFF_MAX_{limit}"):
                read(name, content)
        assert tracemalloc.get_traced_memory()[1] < 10_000_000
    finally:
        tracemalloc.stop()


def test_changed_files_are_read_or_refused_by_name(make):
    from fuzz_readers import mutate

    sheet = make.sheet_xml([["id", "text"], [1, ONE], [datetime(2024, 5, 1), None]], ["B2:B3"]).encode()
    samples = [
        ("a.xlsx", sheet, lambda data: make.xlsx({"a": data.decode("latin-1")})),
        ("a.xlsx", make.xlsx({"a": sheet.decode()}), bytes),
        ("a.docx", paragraph(ONE).encode(), lambda data: make.docx(data.decode("latin-1"))),
        ("a.docx", make.docx(paragraph(ONE)), bytes),
        ("a.pdf", make.pdf([[(700, "Ice blo-"), (686, "cked it."), (40, "1")]] * 2), bytes),
        ("a.html", b'<meta charset="cp1250"><nav>a</nav><p hidden>It &amp; <![CDATA[x]]> \xe9</p>', bytes),
        ("a.xes", make.xes(TRACES), bytes),
    ]
    rng, outcomes = random.Random(0), set()
    for name, data, pack in samples * 25:
        try:
            read(name, pack(mutate(data, rng)))
            outcomes.add((name, "read"))
        except InputError as error:
            assert str(error).startswith(name)
            outcomes.add((name, "refused"))
    assert len(outcomes) == 10
