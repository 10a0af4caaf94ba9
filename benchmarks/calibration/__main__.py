"""The calibration benchmark: planted tables of many kinds, and every interval that we print.

    python -m benchmarks.calibration [--quick] [--only WORD ...] [--picture FILE]

It crosses layouts, truths and noises, and fits each table with the defaults. A cell that comes out
under 80 % gets more tables, so that chance does not decide the worst ones. `--quick` fits one table
of each kind, in about five minutes on two cores. The exit status is 1 if a requirement is not met.
"""

import sys
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.calibration import report
from benchmarks.calibration.further import FURTHER, further_kinds, score_further
from benchmarks.calibration.planted import Kind, all_kinds
from benchmarks.calibration.scoring import score
from benchmarks.shared.options import parser_for

_TABLES, _QUICK_TABLES, _SECOND_LOOK = 10, 1, 4


def run(kinds: list[Kind], numbers: range, jobs: int) -> pd.DataFrame:
    print(f"Fitting {len(kinds) * len(numbers):,} tables.", file=sys.stderr)
    scored = Parallel(jobs)(
        delayed(score_further if kind.layout in FURTHER else score)(kind, number)
        for number in numbers
        for kind in kinds
    )
    return pd.DataFrame([mark for marks in scored for mark in marks])


def measure(kinds: list[Kind], first: int, tables: int, whole: bool, jobs: int) -> pd.DataFrame:
    marks = run(kinds, range(first, first + tables), jobs)
    if not whole:
        return marks
    low = report.cells(marks).query("coverage < @report.LEAST_COVERAGE and not unknowable")
    again = list(dict.fromkeys(Kind(*own) for own in low[list(Kind._fields)].to_numpy()))
    later = range(first + tables, first + _SECOND_LOOK * tables)
    return pd.concat([marks, run(again, later, jobs)], ignore_index=True)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--only", nargs="+", default=[], help="words that a kind must all have")
    parser.add_argument("--tables", type=int, help=f"of each kind; {_TABLES} unless quick")
    parser.add_argument("--first", type=int, default=0, help="the first table's seed")
    parser.add_argument("--jobs", type=int, default=-1, help="fits at once")
    parser.add_argument("--worst", type=int, default=15, help="how many cells to list")
    parser.add_argument(
        "--marks", type=Path, metavar="FILE.csv", help="read if there, else written"
    )
    parser.add_argument("--picture", type=Path, metavar="FILE")
    options = parser.parse_args()
    kinds = [
        own
        for own in all_kinds() + further_kinds()
        if all(word in " ".join(own) for word in options.only)
    ]
    if not kinds:
        parser.error("no kind of table has all of those words")
    tables = options.tables or (_QUICK_TABLES if options.quick else _TABLES)
    if options.marks and options.marks.exists():
        marks = pd.read_csv(options.marks)
    else:
        marks = measure(kinds, options.first, tables, not options.quick, options.jobs)
        if options.marks:
            marks.to_csv(options.marks, index=False, float_format="%.5g")
    met = report.print_report(marks, not options.quick, options.worst)
    if options.picture:
        report.draw(marks, options.picture)
    sys.exit(0 if met else 1)


if __name__ == "__main__":
    main()
