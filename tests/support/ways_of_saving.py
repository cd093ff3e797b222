"""The same rows or fields, as the programs that people have would save them."""

import csv
import gzip
import io
import json
import unicodedata
import zipfile
from collections.abc import Callable
from typing import Any

Fields = dict[str, Any]
Rows = list[Fields]


def as_json(value: Any, **options: Any) -> str:
    return json.dumps(value, **{"ensure_ascii": False} | options)


def json_lines(rows: Rows, **options: Any) -> str:
    return "".join(as_json(row, **options) + "\n" for row in rows)


def plain_cell(value: Any) -> str:
    return value if isinstance(value, str) else as_json(value)


def table(rows: Rows, cell: Callable[[Any], str] = plain_cell, **dialect: Any) -> str:
    text = io.StringIO()
    writer = csv.writer(text, **{"lineterminator": "\n"} | dialect)
    writer.writerows([rows[0], *(map(cell, row.values()) for row in rows)])
    return text.getvalue()


def renamed(value: Any, rename: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {rename(name): renamed(field, rename) for name, field in value.items()}
    return [renamed(item, rename) for item in value] if isinstance(value, list) else value


def title_case(name: str) -> str:
    return name.replace("_", " ").title()


def german_cell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    return f"{value:.2f}".replace(".", ",") if isinstance(value, int) else plain_cell(value)


def numpy_cell(value: Any) -> str:
    return "[" + "\n ".join(map(repr, value)) + "]" if isinstance(value, list) else str(value)


def with_title_and_gaps(rows: Rows) -> str:
    """A sheet with a title, an empty row and empty columns at both sides."""
    padded = [{"": "", **row, " ": ""} for row in rows]
    blank = dict.fromkeys(padded[0], "")
    return "Export of May, draft 2,,\n,,\n" + table([padded[0], blank, *padded[1:], blank])


def joined(rows: Rows, first_encoding: str = "utf-8-sig") -> bytes:
    """Two exports, one after the other, each with its header."""
    return table(rows[:1]).encode(first_encoding) + table(rows[1:]).encode("utf-8-sig")


def by_column(rows: Rows) -> str:
    return json.dumps({name: dict(enumerate(row[name] for row in rows)) for name in rows[0]})


def decomposed(value: Any) -> Any:
    return json.loads(unicodedata.normalize("NFD", as_json(value)))


TABLE_WAYS: dict[str, Callable[[Rows], str | bytes]] = {
    "excel utf-8": lambda rows: table(rows, lineterminator="\r\n").encode("utf-8-sig"),
    "excel in german": lambda rows: ("sep=;\n" + table(rows, german_cell, delimiter=";")).encode(
        "cp1252"
    ),
    "excel unicode text": lambda rows: table(rows, dialect="excel-tab").encode("utf-16"),
    "title and gaps": with_title_and_gaps,
    "mac": lambda rows: table(decomposed(rows)).replace("\n", "\r"),
    "title case": lambda rows: table(renamed(rows, title_case)),
    "powershell": lambda rows: ("#TYPE Row\r\n" + table(rows, quoting=csv.QUOTE_ALL)).encode(
        "utf-32"
    ),
    "pandas csv": lambda rows: table([{"": n, **row} for n, row in enumerate(rows)], str),
    "numpy arrays": lambda rows: table(rows, numpy_cell),
    "pandas json": by_column,
    "joined files": joined,
    "json list": lambda rows: as_json(rows),
    "wrapped list": lambda rows: as_json({"version": 1, "data": rows}, indent=2),
    "escaped accents": lambda rows: json_lines(decomposed(rows), ensure_ascii=True),
    "typed by hand": lambda rows: "My rows\n\n// May\n" + json_lines(rows).replace("}\n", ",},\n"),
}


def yaml(fields: Fields, indent: str = "  ", gap: str = " ", depth: int = 0) -> str:
    def value_of(value: Any) -> str:
        if isinstance(value, dict):
            return "\n" + yaml(value, indent, gap, depth + 1)
        return f"{gap}{as_json(value)}\n"

    return "".join(f"{indent * depth}{name}:{value_of(value)}" for name, value in fields.items())


def card(fields: Fields) -> str:
    lines = "".join(f"{name}: {value}\n" for name, value in fields.items())
    return f"A model\nsubmission_id: x_v1\nwin_ratio: 0.5\n{lines}Resubmit model\n"


def quoted(value: Any) -> Any:
    """Every number and truth as a text, with decimal commas."""
    if isinstance(value, dict):
        return {name: quoted(field) for name, field in value.items()}
    return str(value).replace(".", ",") if isinstance(value, int | float) else value


DOCUMENT_WAYS: dict[str, Callable[[Fields], str | bytes]] = {
    "yaml": yaml,
    "notepad": lambda fields: yaml(fields).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
    "windows-1252": lambda fields: yaml(fields).replace("\n", "\r").encode("cp1252"),
    "powershell": lambda fields: as_json([fields], indent=4).encode("utf-16"),
    "tabs after colons": lambda fields: yaml(fields, gap="\t"),
    "json from a web page": lambda fields: as_json(fields, indent="\u00a0\u00a0"),
    "from a chat": lambda fields: f"```yaml\n# Ours\n{yaml(fields)}```\n",
    "title case": lambda fields: yaml(renamed(fields, title_case)),
    "quoted values": lambda fields: as_json(quoted(fields)),
    "typed by hand": lambda fields: f"// Ours\n{as_json(fields)[:-1]}, /* more? */}}",
    "python": repr,
}

# Each has the words that its refusal must hold.
UNREADABLE_TABLE_WAYS: dict[str, tuple[Callable[[Rows], str | bytes], str]] = {
    "joined in two encodings": (lambda rows: joined(rows, "cp1252"), "is not UTF-8, though"),
    "utf-16 with no mark": (lambda rows: table(rows).encode("utf-16-le"), "no byte-order mark"),
    "windows-1251": (lambda rows: table(rows).replace("é", " привет").encode("cp1251"), "1251"),
}
UNREADABLE_DOCUMENT_WAYS: dict[str, tuple[Callable[[Fields], str | bytes], str]] = {
    "tabs": (lambda fields: yaml(fields, indent="\t"), "indented with tabs"),
    "from a web page": (lambda fields: yaml(fields, "\u00a0\u00a0", "\u00a0"), "non-breaking"),
}

CARD_WAYS: dict[str, Callable[[Fields], str | bytes]] = {
    "card": card,
    "card in notepad": lambda fields: card(fields).replace("\n", "\r\n\r\n").encode("utf-16"),
    "card in title case": lambda fields: card(renamed(fields, title_case)),
}


def workbook(text: str) -> bytes:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as parts:
        parts.writestr("xl/worksheets/sheet1.xml", text)
    return archive.getvalue()


# From the clean file's text. Each has the words that its refusal must hold.
UNREADABLE_WAYS: dict[str, tuple[Callable[[str], str | bytes], str]] = {
    "xlsx": (workbook, "is a workbook"),
    "gzip": (lambda text: gzip.compress(text.encode()), "gunzip"),
    "rtf": (lambda text: f"{{\\rtf1\\ansi {text}}}", "rich text"),
    "windows-1251": (lambda text: text.replace("é", "привет").encode("cp1251"), "not UTF-8"),
    "appended to in utf-16": (lambda text: text.encode() + text.encode("utf-16-le"), "UTF-16"),
}
