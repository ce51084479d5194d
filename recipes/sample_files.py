"""Small writers of the formats that the package only reads, for the reading benchmark and the tests."""

import io
import re
import zipfile
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from xml.sax.saxutils import escape, quoteattr

_OFFICE = "http://schemas.openxmlformats.org"
_RELATION = f"{_OFFICE}/officeDocument/2006/relationships"
_SHEETS = f"{_OFFICE}/spreadsheetml/2006/main"
_INLINE_TEXT = re.compile(r't="inlineStr"><is>(.*?)</is>', re.DOTALL)


def zipped(parts: Mapping[str, str | bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


def sheet_xml(rows: Iterable[Sequence[Any]], merged: Sequence[str] = ()) -> str:
    """A sheet of up to 26 columns, whose cells are texts, numbers, datetimes or `None`."""
    lines = []
    for number, row in enumerate(rows, 1):
        cells = (_cell(f"{chr(65 + index)}{number}", value) for index, value in enumerate(row) if value is not None)
        lines.append(f'<row r="{number}">{"".join(cells)}</row>')
    merges = "".join(f'<mergeCell ref="{cells}"/>' for cells in merged)
    return f"<sheetData>{''.join(lines)}</sheetData><mergeCells>{merges}</mergeCells>"


def xlsx(sheets: Mapping[str, str], share_strings: bool = False) -> bytes:
    """A workbook of the results of `sheet_xml`, by their titles. Excel shares strings: it stores each text once."""
    strings: dict[str, int] = {}
    if share_strings:
        sheets = {
            title: _INLINE_TEXT.sub(lambda text: f't="s"><v>{strings.setdefault(text[1], len(strings))}</v>', content)
            for title, content in sheets.items()
        }
    shared = "".join(f"<si>{text}</si>" for text in strings)
    numbers = range(1, len(sheets) + 1)
    entries = (f'<sheet name={quoteattr(title)} sheetId="{n}" r:id="r{n}"/>' for n, title in enumerate(sheets, 1))
    return zipped(
        {
            "_rels/.rels": _relations([("officeDocument", "xl/workbook.xml")]),
            "xl/workbook.xml": f'<workbook xmlns="{_SHEETS}" xmlns:r="{_RELATION}"><sheets>{"".join(entries)}'
            "</sheets></workbook>",
            "xl/_rels/workbook.xml.rels": _relations([("worksheet", f"worksheets/sheet{n}.xml") for n in numbers]),
            **({"xl/sharedStrings.xml": f'<sst xmlns="{_SHEETS}">{shared}</sst>'} if shared else {}),
            "xl/styles.xml": f'<styleSheet xmlns="{_SHEETS}"><cellXfs><xf numFmtId="0"/><xf numFmtId="22"/></cellXfs>'
            "</styleSheet>",
            **{
                f"xl/worksheets/sheet{n}.xml": f'<worksheet xmlns="{_SHEETS}">{content}</worksheet>'
                for n, content in enumerate(sheets.values(), 1)
            },
        }
    )


def docx(body: str, prologue: str = "") -> bytes:
    """A Word document around the XML of its body."""
    main = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{_OFFICE}/package/2006/content-types">'
            f'<Override PartName="/word/document.xml" ContentType="{main}"/></Types>',
            "_rels/.rels": _relations([("officeDocument", "word/document.xml")]),
            "word/document.xml": f'{prologue}<w:document xmlns:w="{_OFFICE}/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>",
        }
    )


def pdf(pages: Iterable[Iterable[tuple[float, str]]], trailer: str = "") -> bytes:
    """Letter pages of Latin lines in 11 points, each with its height above the lower edge."""
    objects = ["<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"]
    kids = []
    for lines in pages:
        content = "\n".join(f"BT /F 11 Tf 72 {y} Td <{text.encode('latin-1').hex()}> Tj ET" for y, text in lines)
        objects.append(f"<< /Length {len(content)} >>\nstream\n{content}\nendstream")
        objects.append(
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents {len(objects)} 0 R "
            "/Resources << /Font << /F 3 0 R >> >> >>"
        )
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<< /Type /Pages /Count {len(kids)} /Kids [{' '.join(kids)}] >>"
    file, offsets = io.StringIO(), []
    file.write("%PDF-1.4\n")
    for number, content in enumerate(objects, 1):
        offsets.append(f"{file.tell():010} 00000 n \n")
        file.write(f"{number} 0 obj\n{content}\nendobj\n")
    table, size = file.tell(), len(objects) + 1
    file.write(f"xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}")
    file.write(f"trailer\n<< /Size {size} /Root 1 0 R {trailer} >>\nstartxref\n{table}\n%%EOF\n")
    return file.getvalue().encode()


def xes(traces: Iterable[tuple[str, Iterable[tuple[str, str]]]]) -> bytes:
    """A log of traces, each with its name and its events' activities and times."""
    lines = ['<?xml version="1.0" encoding="UTF-8"?>', '<log xmlns="http://www.xes-standard.org/">']
    for name, events in traces:
        lines.append(f'<trace><string key="concept:name" value={quoteattr(name)}/>')
        for activity, time in events:
            stamp = f'<date key="time:timestamp" value="{time}"/>' if time else ""
            lines.append(f'<event><string key="concept:name" value={quoteattr(activity)}/>{stamp}</event>')
        lines.append("</trace>")
    return "\n".join([*lines, "</log>"]).encode()


def _cell(name: str, value: Any) -> str:
    if isinstance(value, datetime):
        return f'<c r="{name}" s="1"><v>{(value - datetime(1899, 12, 30)).total_seconds() / 86400}</v></c>'
    if isinstance(value, str):
        return f'<c r="{name}" t="inlineStr"><is><t>{escape(value)}</t></is></c>'
    return f'<c r="{name}"><v>{value}</v></c>'


def _relations(targets: Iterable[tuple[str, str]]) -> str:
    items = (
        f'<Relationship Id="r{number}" Type="{_RELATION}/{kind}" Target="{target}"/>'
        for number, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_OFFICE}/package/2006/relationships">{"".join(items)}</Relationships>'
