import numpy as np
import polars as pl

from sepset.data import code_parts


def test_a_wide_table_stays_in_memory_where_a_long_one_of_as_many_cells_goes_to_disk(tmp_path, monkeypatch):
    monkeypatch.setattr("sepset.data.parts.WIDE", 4)
    monkeypatch.setattr("sepset.data.parts.PART_BYTES", 2000)
    monkeypatch.setattr("sepset.data.kept.MOST_BYTES_IN_MEMORY", 4000)
    cells, kept = np.random.default_rng(0).integers(2, size=8000), {}
    for columns in (4, 40):
        pl.DataFrame(cells.reshape(-1, columns), orient="row").write_csv(path := tmp_path / "cells.csv")
        table = code_parts(path)
        assert table.whole().codes.T.ravel().tolist() == cells.tolist()
        kept[columns] = table.parts.in_memory
    assert kept == {4: False, 40: True}
