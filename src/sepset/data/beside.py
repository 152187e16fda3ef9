"""Putting some of a table's own columns, such as its identifiers, beside the results for its rows."""

from collections.abc import Iterable, Iterator, Mapping

import polars as pl

from sepset.data.batches import batches_of
from sepset.data.distinct import all_values
from sepset.data.matching import required_headers
from sepset.data.parts import Table
from sepset.data.results import lazy_frame
from sepset.data.source import Source, check_headers
from sepset.data.spelling import saved_text


class CopiedColumns:
    """Columns of a table, to be copied as text. Their names are checked at once, before any work on the table."""

    def __init__(self, table: Table, names: Iterable[str]) -> None:
        self._table, self._positions = table, required_headers(table, list(dict.fromkeys(names)))

    def beside(self, results: pl.LazyFrame) -> pl.LazyFrame:
        """Return these columns and then those of `results`, which has a row for each of the table's."""
        check_headers([*self._positions, *(own := results.collect_schema())], "The output")
        schema = pl.Schema(dict.fromkeys(self._positions, pl.String))

        def batches() -> Iterator[pl.DataFrame]:
            parts, waiting = iter(self._table.each_part()), pl.DataFrame(schema=schema)
            for batch in batches_of(results):
                while waiting.height < batch.height:
                    waiting = pl.concat([waiting, _texts(next(parts).read(), self._positions)])
                yield waiting[: batch.height].hstack(batch)
                waiting = waiting[batch.height :]

        return lazy_frame(batches, pl.Schema(schema | own))


def _texts(source: Source, positions: Mapping[str, int]) -> pl.DataFrame:
    columns = []
    for name, position in positions.items():
        codes, values, _ = all_values(source.column(position))
        texts = [(saved_text(value)[0] if source.dialect.saved else value) or None for value in values]
        columns.append(pl.Series(name, [*texts, None], pl.String).gather(codes.astype("int64")))
    return pl.DataFrame(columns)
