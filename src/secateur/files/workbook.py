"""Spreadsheets: choose the sheet and turn it into a grid."""

import datetime
import io
import warnings
import zipfile
from collections.abc import Sequence

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from secateur.data.text.column import text_cells
from secateur.errors import InputError, option, suggestion
from secateur.files.grid import Grid
from secateur.files.header import HEAD_ROWS, count_named, find_header
from secateur.files.options import ReadOptions
from secateur.files.source import check_size
from secateur.formatting import count

Sheet = Sequence[Sequence[object]]


def read_workbook(content: bytes, name: str, options: ReadOptions, names: Sequence[str]) -> Grid:
    """The grid of the chosen sheet, or else of the first that names most of `names`."""
    try:
        sheets = _read_sheets(content, name, options.sheet)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"Cannot open {name} as a workbook: {error}. Save it again as xlsx without a password, "
            "or unpack it if it is a zip archive."
        ) from error
    heads = {title: _head(rows, options) for title, rows in sheets.items()}
    heads = {title: head for title, head in heads.items() if any("".join(row).strip() for row in head)}
    if not heads:
        raise InputError(f"No table was found in {name}. Check the sheet and the header line.")

    def merit(title: str) -> tuple[int, bool]:
        rows = heads[title]
        return max(count_named(row, names) for row in rows), len(rows) > 1 and len(rows[0]) > 1

    title = max(heads, key=merit)
    index = find_header(heads[title], names, options, lambda row: f"row {row + 1} of sheet {title!r}")
    line = options.header_line or index + 1
    header = heads[title][index]
    originals: list[Sequence[object]] = list(zip(*sheets[title][line:], strict=True)) or [()] * len(header)
    mark = "," if options.decimal == "comma" else "."
    columns = [text_cells(pa.array([_text(cell, mark) for cell in cells], pa.string())) for cells in originals]
    grid = Grid(header, columns, first_line=line + 1, originals=originals)
    grid.stored_fractions = {position for position, cells in enumerate(originals) if any(map(_is_fraction, cells))}
    if names and len(rivals := [other for other in heads if merit(other) == merit(title) > (1, False)]) > 1:
        raise InputError(
            f"The sheets {', '.join(map(repr, rivals))} of {name} all have the columns asked for. "
            f"Choose one, as in {option('sheet', title)}."
        )
    if len(sheets) > 1:
        grid.notes.append(f"Read the sheet {title!r}, one of {count(len(sheets), 'sheet')} ({option('sheet')}).")
    if index:
        grid.notes.append(f"The column names are in row {line} ({option('header_line')}).")
    return grid


def _read_sheets(content: bytes, name: str, choice: str | int | None) -> dict[str, Sheet]:
    if content.startswith(b"PK"):
        check_size(sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()), name)
    with warnings.catch_warnings():
        # Newer releases announce a change to a default for merged cells, which are not used here.
        warnings.simplefilter("ignore", DeprecationWarning)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        worksheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        if choice is None:
            titles = [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
        else:
            titles = [_chosen([sheet.name for sheet in worksheets], choice, name)]
        return {title: workbook.get_sheet_by_name(title).to_python(skip_empty_area=False) for title in titles}


def _chosen(titles: list[str], choice: str | int, name: str) -> str:
    by_position = {str(position): title for position, title in enumerate(titles, 1)}
    known = by_position | {title.strip().casefold(): title for title in titles}
    if (title := known.get(str(choice).strip().casefold())) is None:
        raise InputError(f"{name} has no sheet {choice!r}. {suggestion(choice, titles)}")
    return title


def _head(rows: Sheet, options: ReadOptions) -> list[list[str]]:
    first = (options.header_line or 1) - 1
    return [[_text(cell, ".") for cell in row] for row in rows[first : first + HEAD_ROWS]]


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _text(cell: object, mark: str) -> str:
    """A cell in a spelling that reads back as exactly its value."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", mark)
    if isinstance(cell, datetime.timedelta):
        return f"{cell.days} days {(datetime.datetime.min + (cell - datetime.timedelta(cell.days))).time()}"
    return str(cell)
