"""Every public function and command at three sizes, and the main calls on odd shapes.

`python -m benchmarks.survey PATTERN` prints the rows whose area or name matches a regular expression.
"""

from benchmarks.harness import Table


def run(pattern: str = "") -> list[Table]:
    # Imported late, so that the thread limits are set before NumPy and polars load.
    from benchmarks.survey import fresh_processes, report, shapes

    tables = [*report.tables(pattern), shapes.table(pattern), fresh_processes.table(pattern)]
    return [table for table in tables if table.rows]
