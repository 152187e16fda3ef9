"""Tables of gamma scores agree with the incomplete gamma function."""

import numpy as np
from scipy import special

from sepset.model.equations.distributions import LAWS


def test_both_tails_keep_their_digits_for_any_shape():
    shapes, scales = (own.ravel() for own in np.meshgrid([1e-3, 0.05, 0.7, 1, 3, 50, 1e4], np.geomspace(1e-3, 9, 9)))
    values = np.concatenate([[-1, 0, 1e-320, np.inf], np.geomspace(1e-250, 1e-4, 100), np.geomspace(1e-4, 1e6, 900)])
    scores, ratios = LAWS["Gamma"].score(values[:, None], shapes, scales), values.clip(0)[:, None] / scales
    for side, tail in (1, special.gammainc), (-1, special.gammaincc):
        np.testing.assert_allclose(special.ndtr(side * scores), tail(shapes, ratios), rtol=1e-4, atol=1e-16)
