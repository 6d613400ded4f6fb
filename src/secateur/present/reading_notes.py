"""The words for each `Note` on how a table's rows and cells were read."""

from collections.abc import Callable

from secateur.errors import option
from secateur.formatting import count, format_number, quoted_list


def _spellings(rarer: str, link: str, commoner: str, others: int) -> str:
    return f"{rarer!r} {link} {commoner!r}" + (f" (and {format_number(others, 3)} more)" if others else "")


READING_WORDS: dict[str, Callable[..., str]] = {
    # Rows and columns that were left out
    "empty_rows": lambda rows, place: f"Skipped {count(rows, 'empty row')}, first on {place}.",
    "dashes_row": lambda place: f"Skipped {place}, which holds only dashes.",
    "footer": lambda rows, text, place: (
        f"Left out {count(rows, 'row')} of totals or notes below the table, from {text!r} on {place} "
        f"({option('keep_footer', True)})."
    ),
    "sums_row": lambda place: (
        f"Left out {place}, which holds only the totals of the rows above ({option('keep_footer', True)})."
    ),
    "row_names": lambda: "Left out the unnamed first column, which holds row names.",
    # The cells of some columns. The kinds after the first are clauses for it.
    "of_columns": lambda columns, note: f"{quoted_list(columns)}: {note}.",
    "overridable": lambda note, setting: f"{note} ({option(setting)})",
    "text_read_as": lambda kind: (
        f"text was read as {kind}s (to keep it as labels, name the column in {option('categorical')})"
    ),
    "read_as_missing": lambda spellings: f"{quoted_list(spellings)} read as missing",
    "declared_missing": lambda codes: f"{quoted_list(codes)} read as missing, as the file declares",
    "value_labels": lambda: "codes were read as their labels",
    "labelled_missing": lambda code, label: f"{code} is labelled {label!r}, and was read as missing",
    "labelled_number": lambda code, label: f"{code} is labelled {label!r}, and was read as a number like the rest",
    "decimal_mark": lambda mark: f"the decimal mark is a {mark}",
    "percent_as_fraction": lambda: "percentages are fractions, 12% being 0.12",
    "unit_dropped": lambda unit: f"the unit {unit!r} was dropped",
    "date_order": lambda order: f"dates are {order}",
    "usual_century": lambda: "two-digit years are from 1969 to 2039",
    "respelled": lambda label, text: f"labels take the model's spelling, as {label!r} for {text!r}",
    "na_is_label": lambda: f"'NA' is a label like the other codes ({option('missing', ['NA'])})",
    "number_as_label": lambda text: f"read as labels, {text!r} among them",
    "case_kept": lambda **facts: f"the codes {_spellings(link='and', **facts)} are kept apart",
    "case_merged": lambda **facts: _spellings(link="is merged with", **facts),
}
