"""Where the SQL dialects differ in ways that would change a prediction. In a template, {} is a column or a value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from secateur.errors import check_choice, option


@dataclass(frozen=True)
class Dialect:
    """One database's way to compare doubles, text and times exactly."""

    title: str
    as_text: str  # any column as text, free of its own collation
    exact_text: str  # such text in a form in which case, accents and trailing spaces all count
    time_values: Mapping[str, str]  # by kind, with "instant" for a datetime that has a time zone
    time_columns: Mapping[str, str] = field(default_factory=dict)
    text_value: str = "{}"  # a label to compare with `exact_text`
    number_column: str = "{}"
    double: str = ""  # a double from its digits; empty where an exponent is enough to make one
    infinity: str = ""  # empty where no column can hold it
    is_nan: str = ""  # likewise
    is_not_nan: str = ""
    booleans: tuple[str, str] = ("FALSE", "TRUE")
    names_keep_case: bool = False
    trim: str = "TRIM({})"
    holds_text: str = ""  # empty where comparing text with a number is always an error
    deepest_case: int = 32  # no tree has leaves enough to reach this
    # Evaluates {body} with {cells} standing for a record of {fields}. Empty where the database has no sure way.
    binding: str = "(SELECT {body}\nFROM (SELECT\n{fields}\n) AS {cells})"
    bound_field: str = "{value} AS {name}"


def _casts(**types: str) -> dict[str, str]:
    return {kind: f"CAST('{{}}' AS {name})" for kind, name in types.items()}


def _special_doubles(double: str) -> dict[str, Any]:
    """For the databases in which NaN equals itself, and is greater than every number."""
    nan = f"CAST('NaN' AS {double})"
    return {"infinity": f"CAST('{{}}inf' AS {double})", "is_nan": f"{{}} = {nan}", "is_not_nan": f"{{}} <> {nan}"}


_STANDARD_TIMES = _casts(date="DATE", datetime="TIMESTAMP", time="TIME") | {
    "instant": "CAST('{}+00:00' AS TIMESTAMPTZ)",
    "duration": "CAST('{} microseconds' AS INTERVAL)",
}
# SQLite holds times as ISO text. Its own functions keep only milliseconds, so they get the seconds and the offset,
# and the fraction is put back afterwards. What follows the fraction sorts before every digit.
_SQLITE_INSTANT = (
    "(DATETIME(SUBSTR({0}, 1, 19) || LTRIM(SUBSTR({0}, 20), '.0123456789')) || RTRIM(SUBSTR({0}, 20), 'Z'))"
)
# Microseconds since 1970. The cast drops the fraction of a second, which is put back. UNIX_TIMESTAMP would keep it,
# but would also take a DATETIME column, in the session's zone, where the cast refuses one.
_MYSQL_INSTANT = (
    "TIMESTAMPDIFF(SECOND, '1970-01-01', CAST({0} AT TIME ZONE '+00:00' AS DATETIME(6))) * 1000000 + MICROSECOND({0})"
)
_DUCKDB_TIMES = {
    "date": "TIMESTAMP",
    "datetime": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
    "time": "TIME",
    "duration": "INTERVAL",
}

DIALECTS = {
    "sqlite": Dialect(
        "SQLite",
        "{}",
        "{} COLLATE BINARY",
        dict.fromkeys(("date", "datetime", "instant", "time"), "'{}'"),
        {"date": "REPLACE({}, 'T', ' ')", "datetime": "REPLACE({}, 'T', ' ')", "instant": _SQLITE_INSTANT},
        number_column="CAST({} AS REAL)",
        infinity="{}9e999",
        holds_text="TYPEOF({}) = 'text'",
        deepest_case=5,  # before version 3.46 the parser's stack holds 100 symbols, and each CASE takes six
        booleans=("0", "1"),
    ),
    "duckdb": Dialect(
        "DuckDB",
        "CAST({} AS TEXT)",
        '{} COLLATE "C"',
        _STANDARD_TIMES,
        # read_csv may have left a column as text.
        {kind: f"CAST({{}} AS {name})" for kind, name in _DUCKDB_TIMES.items()},
        number_column="CAST({} AS DOUBLE)",
        holds_text="TYPEOF({}) SIMILAR TO 'VARCHAR|ENUM.*'",
        # A subquery would be run once for all the values that a column's collation counts as equal.
        binding="LIST_TRANSFORM([STRUCT_PACK(\n{fields}\n)], LAMBDA {cells}: {body})[1]",
        bound_field="{name} := {value}",
        **_special_doubles("DOUBLE"),
    ),
    "postgres": Dialect(
        "PostgreSQL",
        'CAST({} AS TEXT) COLLATE "C"',
        "{}",
        _STANDARD_TIMES,
        holds_text="CAST(PG_TYPEOF({}) AS TEXT) ~ '^(text|character)'",
        double="CAST('{}' AS FLOAT8)",
        binding="(SELECT {body}\nFROM (SELECT\n{fields}\nOFFSET 0) AS {cells})",  # or each use gets a copy of the field
        names_keep_case=True,
        **_special_doubles("FLOAT8"),
    ),
    "mysql": Dialect(
        "MySQL",
        "CONVERT({} USING utf8mb4)",
        "CAST({} AS BINARY)",
        _casts(date="DATE", datetime="DATETIME(6)", time="TIME(6)")
        | {"instant": "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', '{}')"},
        {"instant": _MYSQL_INSTANT},
        holds_text="CHARSET({}) <> 'binary'",
    ),
    "tsql": Dialect(
        "SQL Server",
        "CAST({} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2",
        "{} + N'.'",  # every collation ignores trailing spaces, so both sides end with a full stop
        _casts(date="DATE", datetime="DATETIME2", time="TIME") | {"instant": "CAST('{}+00:00' AS DATETIMEOFFSET)"},
        text_value="{} + N'.'",
        trim="LTRIM(RTRIM({}))",
        holds_text="CAST(SQL_VARIANT_PROPERTY({}, 'BaseType') AS VARCHAR(30)) LIKE '%char'",
        deepest_case=9,  # of ten; NULLIF counts as one
        booleans=("0", "1"),
    ),
    "snowflake": Dialect(
        "Snowflake",
        "COLLATE({}, 'utf8')",
        "{}",
        # A cast would read the text by the session's input formats, which an account can change.
        {
            "date": "TO_DATE('{}', 'AUTO')",
            "datetime": "TO_TIMESTAMP_NTZ('{}', 'AUTO')",
            "instant": "TO_TIMESTAMP_TZ('{} +00:00', 'AUTO')",
            "time": "TO_TIME('{}', 'AUTO')",
        },
        double="CAST('{}' AS DOUBLE)",
        holds_text="TYPEOF(TO_VARIANT({})) = 'VARCHAR'",
        binding="",
        names_keep_case=True,
        **_special_doubles("DOUBLE"),
    ),
    "bigquery": Dialect(
        "BigQuery",
        "COLLATE({}, '')",
        "{}",
        _casts(date="DATE", datetime="DATETIME", time="TIME")
        | {"instant": "CAST('{}+00:00' AS TIMESTAMP)", "duration": "INTERVAL {} MICROSECOND"},
        infinity="CAST('{}inf' AS FLOAT64)",
        is_nan="IS_NAN({})",
        is_not_nan="IS_NAN({}) = FALSE",
    ),
    "spark": Dialect(
        "Spark",
        "CAST({} AS STRING)",
        "CAST({} AS BINARY)",
        _casts(date="DATE", datetime="TIMESTAMP_NTZ")
        | {"instant": "CAST('{}+00:00' AS TIMESTAMP_LTZ)", "duration": "INTERVAL {} MICROSECOND"},
        text_value="CAST({} AS BINARY)",
        holds_text="TYPEOF({}) RLIKE '^(string|char|varchar)'",
        binding="TRANSFORM(ARRAY(STRUCT(\n{fields}\n)), {cells} -> {body})[0]",
        **_special_doubles("DOUBLE"),
    ),
}
ALIASES = {"postgresql": "postgres", "sqlserver": "tsql", "sql server": "tsql", "mssql": "tsql"}


def dialect_name(given: str) -> str:
    """The key of `DIALECTS` that a user means."""
    name = ALIASES.get(str(given).lower(), str(given).lower())
    check_choice(option("dialect"), name, DIALECTS)
    return name
