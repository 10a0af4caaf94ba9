"""How large a table may be. docs/tables.md states the same numbers."""

MAX_ROWS = 2_000_000
MAX_COLUMNS = 20_000
MAX_CELLS = 30_000_000
MAX_LEVELS = 200
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_EMPTY_CHARACTERS = 200_000_000
MAX_ENCODED_CELLS = 250_000_000
SEARCHED_ROWS = 1_000

_REMEDY = "Use a sample of the rows. Predicting from CSV or Parquet has no such limit."


def rows_per_block(wanted: int, columns: int) -> int:
    return max(1, min(wanted, 500_000 // max(columns, 1)))


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large to hold in memory."""
    if columns > MAX_COLUMNS:
        raise ValueError(
            f"{name} has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep only the columns that you need, with one row for each observation."
        )
    if rows > (allowed := min(MAX_ROWS, MAX_CELLS // max(columns, 1))):
        limit = f"the limit for a table of {columns:,} columns"
        raise ValueError(f"{name} has more than {allowed:,} rows, {limit}. {_REMEDY}")


def check_bytes(name: str, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES / 1e6:,.0f} MB"
        raise ValueError(f"{name} holds more than the limit of {limit} when unpacked. {_REMEDY}")
