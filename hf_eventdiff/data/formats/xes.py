"""XES, the event logs of process mining, as a table."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from xml.parsers import expat

from ...errors import InputError
from ...io.archives import open_unpacked
from ...io.limits import NESTING
from .table import HeadRow, Row, Table, name_in

XES_SUFFIXES = (".xes", ".xes.gz")
_HEADER = ["case", "activity", "time", "lifecycle:transition", "start_timestamp"]


class XesTable(Table):
    """A row for each event. The arguments are the keys of attributes, where they are not the standard ones."""

    unit = "line"

    def __init__(self, path: Path, case: str | None, activity: str | None, time: str | None) -> None:
        super().__init__(str(path), [HeadRow(0, _HEADER)])
        self._path = path
        self._case, self._activity, self._time = case, activity, time
        # The cases that have no times, and get their events' positions instead. Known once the rows are read.
        self.untimed: set[str] = set()

    def _below(self, header: HeadRow) -> tuple[Sequence[int], Sequence[Row]]:
        parser, deepest = expat.ParserCreate(), NESTING.value
        numbers: list[int] = []
        rows: list[Row] = []
        names: Counter[str] = Counter()
        # The attributes of the trace or event that is open at each depth. Those within other attributes are not.
        owners: list[dict[str, str] | None] = []
        events: list[dict[str, str]] = []

        def start(tag: str, attributes: dict[str, str]) -> None:
            if "key" in attributes and owners:
                if owners[-1] is not None:
                    owners[-1][attributes["key"]] = attributes.get("value", "")
                owners.append(None)
            elif not owners and not tag.endswith("log"):
                raise InputError(f"{self.name} is not XES: it starts with <{tag}>.")
            elif len(owners) == 2 and tag.endswith("event") and owners[1] is not None:
                events.append({})
                owners.append(events[-1])
                numbers.append(parser.CurrentLineNumber)
            else:
                owners.append({} if len(owners) == 1 and tag.endswith("trace") else None)
            if len(owners) > deepest:
                NESTING.check(len(owners), self.place(parser.CurrentLineNumber), at_least=True)

        def end(tag: str) -> None:
            trace = owners.pop()
            if trace is not None and len(owners) == 1:
                rows.extend(self._rows(trace, events, names))
                events.clear()

        def refuse_entity(*_: object) -> None:
            raise InputError(f"{self.name}: XML that declares entities is refused.")

        parser.StartElementHandler, parser.EndElementHandler, parser.EntityDeclHandler = start, end, refuse_entity
        try:
            with open_unpacked(self._path) as stream:
                while chunk := stream.read(1 << 20):
                    parser.Parse(chunk)
                parser.Parse(b"", True)
        except InputError:
            raise
        except (expat.ExpatError, LookupError, ValueError) as error:
            raise InputError(f"{self.name}: cannot be read as XES: {error}.") from None
        return numbers, rows

    def _rows(self, trace: dict[str, str], events: list[dict[str, str]], names: Counter[str]) -> list[Row]:
        for key, owners in ((self._case, [trace]), (self._activity, events), (self._time, events)):
            if key and owners and not any(key in owner for owner in owners):
                raise InputError(f"{self.name}: a trace has no attribute {key!r}, only {list(owners[0])[:30]}.")
        name = trace.get(self._case or "concept:name", "").strip() or "trace"
        names[name] += 1
        # Two traces of one name are still two cases.
        case = name if names[name] == 1 else f"{name} ({names[name]})"
        activity, time = self._activity or "concept:name", self._time or "time:timestamp"
        is_timed = any(time in event for event in events)
        if not is_timed:
            self.untimed.add(name_in(case))
        return [
            [
                case,
                event.get(activity, ""),
                event.get(time, "") if is_timed else str(position),
                event.get("lifecycle:transition", ""),
                event.get("start_timestamp", "") if is_timed and not self._time else "",
            ]
            for position, event in enumerate(events)
        ]
