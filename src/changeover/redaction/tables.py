"""Finds secrets by their column: in CSV, Markdown, a database's output and SQL inserts."""

import re
from collections.abc import Iterator

from changeover.redaction import names, values
from changeover.redaction.values import Judge, Span

Table = tuple[str, list[Judge | None]]
"""What separates a table's cells, and the judge of each column that may hold secrets."""

# A word that could end the heading of a secret column, at the end of a cell.
HEADING_END = (
    r"""(?:p(?:ass(?:word|wd|phrase)?|wd?)|secret|token|key)["`*]{0,2}(?=[,;\t\r\f\n]| ?[|?]|  |\)? from )"""
)
HEADING_STEMS = ("pass", "pw", "secret", "token", "key")
SEPARATORS = ("|", "│", "\t", ",", ";", "  ")
BORDER = " \t\r\f-=+|:─│┼├┤┌┐└┘┬┴"
PADDING = " \r\f\"'`*"
LONGEST_HEADER = 1000
QUERY = r"(?:select |copy \S++ \()([\w, .]{1,300}?)\)? from "
INSERT = r"""(?i)\binto [\w."`\[\]]{1,100}+\s*+\(([^()]{1,2000}+)\)\s*+values"""
SQL_ROW = r"""[\s,]*+\(((?:'[^']*+'|[^'()]|\([^()]*+\))*+)\)"""
SQL_CELL = r"""(?:'[^']*+'|\([^()]*+\)|[^,'])++"""


def find(text: str, lower: str) -> Iterator[Span]:
    if "insert " in lower:
        yield from _in_inserts(text)
    if "\n" not in text or not any(map(lower.__contains__, HEADING_STEMS)):
        return
    position = 0
    while heading := re.compile(HEADING_END).search(lower, position):
        start = text.rfind("\n", 0, heading.start()) + 1
        position = _line_end(text, heading.end())
        if position - start > LONGEST_HEADER:
            continue
        if table := _query_at(text, start, position) or _table_at(text, start, position):
            separator, judges = table
            for row_start, row in _lines_after(text, position):
                cells = _cells(row, separator)
                if separator == "  " and len(cells) == len(judges) + 1 and cells[0][1].isdigit():
                    del cells[0]  # A data frame's index has no heading.
                is_border = not row.strip(BORDER)
                if not row or (not is_border and len(cells) != len(judges)):
                    break
                position = row_start + len(row)
                yield from _secret_cells(cells, judges, row_start)


def _query_at(text: str, start: int, end: int) -> Table | None:
    """The table that follows this line, if the line is SQL whose rows are printed without a header."""
    line = text[start:end].lower()
    if " from " not in line or not (query := re.search(QUERY, line)):
        return None
    judges = [names.judge_for(column.strip()) for column in query[1].split(",")]
    first_row = text[end + 1 : end + LONGEST_HEADER].partition("\n")[0]
    if len(judges) < 2 or not any(judges) or query[1].split(",")[0].strip() in first_row.lower():
        return None
    return "\t" if "\t" in first_row else "|", judges


def _table_at(text: str, start: int, end: int) -> Table | None:
    """The table that follows this line, if the line is a header that names a secret."""
    header = text[start:end]
    if any(map(header.__contains__, "={}")) or header.rstrip().endswith((",", ";", ":")):
        return None
    content = header.lstrip(" \t→0123456789")  # Tools put a line number before each line of a file.
    if not (separator := next(filter(content.__contains__, SEPARATORS), None)):
        return None
    headings = [cell.strip(PADDING).lstrip("→\t0123456789") for _, cell in _cells(header, separator)]
    if not all(len(heading) <= 40 and heading.count(" ") <= 3 for heading in headings):
        return None
    judges = [names.judge_for(heading) for heading in headings]
    if not any(judges):
        return None
    # Under another row, "password" is a cell, as in a table that describes a schema.
    above = text[max(0, start - 2 * LONGEST_HEADER) : start].split("\n")[-3:-1]
    row_above = next((line for line in reversed(above) if not line or line.strip(BORDER)), "")
    return None if len(_cells(row_above, separator)) == len(headings) else (separator, judges)


def _cells(row: str, separator: str) -> list[tuple[int, str]]:
    """Each cell of a row, with its offset. A separator inside double quotes belongs to the cell."""
    if separator == "  ":
        return [(cell.start(), cell[0]) for cell in re.finditer(r"\S++(?: \S++)*+", row)]
    pattern = rf'(?:^|(?<=[{separator}]))(?:(?:"[^"]*+")++|[^{separator}]*+)'
    return [(cell.start(), cell[0]) for cell in re.finditer(pattern, row)]


def _secret_cells(cells: list[tuple[int, str]], judges: list[Judge | None], offset: int) -> Iterator[Span]:
    for (start, cell), judge in zip(cells, judges, strict=False):
        value = cell.strip(PADDING)
        is_one_word = len(value) >= 5 and " " not in value and not values.is_code(value)
        is_name = value.count("-") == 1 and value.islower() and values.is_wordy(value)
        if (
            judge
            and is_one_word
            and not (is_name or values.describes_a_password(value))
            and judge(value[:200])
        ):
            start += offset + cell.index(value)
            yield start, start + len(value)


def _in_inserts(text: str) -> Iterator[Span]:
    position = 0
    while insert := re.compile(INSERT).search(text, position):
        position = insert.end()
        judges = [names.judge_for(column.strip(PADDING + "\n[]")) for column in insert[1].split(",")]
        while any(judges) and (row := re.compile(SQL_ROW).match(text, position)):
            position = row.end()
            # Only a quoted cell is a literal. Any other is a number, a parameter or an expression.
            found = re.finditer(SQL_CELL, row[1])
            cells = [
                (cell.start(), cell[0] if cell[0].strip().endswith(("'", '"')) else "") for cell in found
            ]
            yield from _secret_cells(cells, judges, row.start(1))


def _lines_after(text: str, position: int) -> Iterator[tuple[int, str]]:
    while (start := position + 1) < len(text):
        position = _line_end(text, start)
        yield start, text[start:position]


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end
