import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.client.samples import write_csv

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(workspace, monkeypatch, capsys):
    def run(name, arguments):
        monkeypatch.setattr("sys.argv", [name, *arguments.split()])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def two_models(rows):
    """The same objects in five uneven clusters, seen in 12 and in 16 dimensions."""
    rng = np.random.default_rng(0)
    kinds = rng.choice(5, rows, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    spectrum = 0.8 ** np.arange(6)
    objects = (rng.normal(size=(5, 6))[kinds] + rng.normal(0, 0.25, (rows, 6))) * spectrum
    first, second = (objects @ np.linalg.qr(rng.normal(size=(n, 6)))[0].T for n in (12, 16))
    return rng.normal(first, 0.002), rng.normal(second, 0.002), kinds


def test_sentence_models(run_example):
    old, new, _ = two_models(1300)
    files = {"old": old[:500], "new": new[500:1000], "x": old[1000:], "y": new[1000:]}
    for name, rows in files.items():
        np.save(name, rows)
    printed = run_example("sentence_models.py", "old.npy new.npy x.npy y.npy --save kept.npz")
    recalls = [float(share) for share in re.findall(r"^ +([\d.]+)%", printed, re.MULTILINE)]
    # These two models agree but for slight noise, and chance is 4%.
    assert recalls[2] > 95
    assert min(recalls) > 30
    assert Path("kept.npz").exists()


def test_translate_words(run_example):
    english, spanish, _ = two_models(300)
    for name, vectors, order in (("en", english, range(300)), ("es", spanish, range(299, -1, -1))):
        lines = (f"{name}{row} {' '.join(map(str, vectors[row]))}\n" for row in order)
        Path(f"{name}.vec").write_text(f"300 {vectors.shape[1]}\n" + "".join(lines))
    Path("known.txt").write_text("".join(f"en{row} es{row}\n" for row in range(50)))
    printed = run_example("translate_words.py", "en.vec es.vec en7 zebra --dictionary known.txt")
    assert "en7: es7, " in printed
    assert "zebra: (not among" in printed
    assert "precision@1 100.0% on 50" in printed


def test_carry_cell_labels(run_example, workspace):
    rna, atac, kinds = two_models(600)
    types = np.array(["T", "B", "NK", "mono", "DC"])[kinds]
    write_csv(workspace / "rna.csv", rna[:300], cell_type=types[:300])
    write_csv(workspace / "atac.csv", atac[300:], id=[f"cell{row}" for row in range(300)])
    run_example("carry_cell_labels.py", "rna.csv atac.csv --labels cell_type")
    carried = pd.read_csv("labels.csv")
    assert carried["cell"][5] == "cell5"
    assert np.mean(carried["label"] == types[300:]) > 0.9
