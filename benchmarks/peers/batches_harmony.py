"""Harmony (Korsunsky et al. 2019), with its defaults."""

import harmonypy
import numpy as np
import pandas as pd

REQUIREMENTS = ["harmonypy", "pandas"]


def prepare(rows, batch):
    def work():
        found = harmonypy.run_harmony(rows, pd.DataFrame({"batch": batch}), "batch", verbose=False)
        corrected = np.asarray(found.Z_corr)
        return {"embedding": corrected if len(corrected) == len(rows) else corrected.T}

    return work
