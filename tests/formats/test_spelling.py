import numpy as np
import pytest

from sepset.formats import writing


@pytest.mark.parametrize(("distinct", "size"), [(10, 20), (50, 2000), (4000, 4000)])
def test_numbers_are_spelled_as_python_does(distinct, size):
    odd = [0, 1, 1e-4, 1e-5, 5e-324, -0.25, 1e16, 0.1 + 0.2]
    rows = np.resize([*odd, *np.random.default_rng(0).random(distinct) ** 9], (size // 4, 4))
    assert writing.row_texts(rows, ", ") == [", ".join(map(repr, row)) for row in rows.tolist()]


def test_a_number_of_any_size_is_spelled_as_python_does_when_alone():
    rng = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-20, 24)
    edges = [*powers, *np.nextafter(powers, 0), *np.nextafter(powers, np.inf), 0.0, np.inf, np.nan]
    drawn = [*np.frombuffer(rng.bytes(8000)), *10 ** rng.uniform(-6, 18, 2000)]
    for value in map(float, [*edges, *np.negative(edges), *drawn]):
        assert writing.filled("%s", np.array([value])) == repr(value)
    assert writing.filled("()", np.empty(0)) == "()"
