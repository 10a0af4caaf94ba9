"""How large a table may be. docs/tables.md states the same numbers."""

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 30_000_000
MAX_LEVELS = 200
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_ENCODED_CELLS = 250_000_000


def check_columns(name: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that you need, with one row for each observation."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large to hold in memory."""
    check_columns(name, columns)
    allowed = min(MAX_ROWS, MAX_CELLS // max(columns, 1))
    if rows > allowed:
        raise ValueError(
            f"{name} has more than {allowed:,} rows, the limit for a table of {columns:,} columns. "
            "Use a sample of the rows. Predicting from CSV or Parquet has no such limit."
        )


def check_bytes(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise ValueError(
            f"{name} holds more than {MAX_UNPACKED_BYTES / 1e6:,.0f} MB when unpacked, which is "
            "the limit. Use a sample of the rows. Predicting from CSV or Parquet has no such limit."
        )
