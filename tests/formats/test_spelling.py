import numpy as np
import pytest

from sepset.formats import writing


@pytest.mark.parametrize("by_polars", [False, True])
@pytest.mark.parametrize(("distinct", "size"), [(10, 20), (50, 2000), (4000, 4000)])
def test_numbers_are_spelled_as_python_does(distinct, size, by_polars, monkeypatch):
    monkeypatch.setattr(writing, "WORTH_POLARS", 0 if by_polars else 10**9)
    odd = [0, 1, 1e-4, 1e-5, 5e-324, -0.25, 1e16, 0.1 + 0.2]
    rows = np.resize([*odd, *np.random.default_rng(0).random(distinct) ** 9], (size // 4, 4))
    assert writing.row_texts(rows, ", ") == [", ".join(map(repr, row)) for row in rows.tolist()]
