"""The scale on which risks are averaged, blended and compared."""

import numpy as np

from stagewise.arrays import Floats


def log_odds(risk: Floats, least: float = 1e-5) -> Floats:
    """Risks are kept `least` away from 0 and 1, or a forest's flat answer would be an outlier that decides a blend.

    >>> log_odds(np.array([0.5, 1.0])).round(1).tolist()
    [0.0, 11.5]
    """
    clipped = np.clip(np.asarray(risk, dtype=np.float64), least, 1 - least)
    return np.log(clipped / (1 - clipped))
