import doctest
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cospace
from cospace import View, progress
from cospace_core.data import naming
from tests.client.samples import LABELS, MOVED, NEW, PARTNERS, SHAPE, TURN, write_samples

# What Windows lacks. The standard library's own modules choose their ways before these go.
WITHOUT_POSIX = """
import asyncio, multiprocessing, os, signal, subprocess, sys, tempfile
import concurrent.futures.thread, psutil, uuid
for name in "fcntl grp pwd pty resource termios uvloop".split():
    sys.modules[name] = None
for name in "fork getuid killpg sched_getaffinity setsid".split():
    delattr(os, name)
del signal.SIGHUP, signal.SIGKILL
from cospace_app.cli.main import main
for command in ("--help", "align source.csv target.csv -o out"):
    sys.argv[1:] = command.split()
    try:
        main()
    except SystemExit as end:
        assert end.code == 0, command
print("loaded:", *sys.modules)
"""


@pytest.fixture(scope="module")
def result():
    return cospace.align(View(SHAPE, labels=[f"<{it}> $x^$" for it in LABELS]), MOVED)


@pytest.mark.parametrize("module", [cospace, naming])
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(module)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)


def test_importing_loads_no_solver_and_no_http():
    code = "import sys, cospace; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "pydantic", "pandas", "pyarrow", "httpx", "numba"} & set(loaded)


def test_the_command_line_needs_no_posix_and_no_server(tmp_path, monkeypatch):
    monkeypatch.delenv("COSPACE_URL", raising=False)
    command = [sys.executable, "-c", WITHOUT_POSIX]
    printed = subprocess.check_output(command, cwd=write_samples(tmp_path), text=True)
    assert "Verdict: reliable" in printed
    assert not {"redis", "rq", "fastapi"} & set(printed.partition("loaded:")[2].split())


def test_the_callers_arrays_and_the_models_stay_apart():
    source = SHAPE.copy()
    result = cospace.align(source, MOVED)
    assert np.array_equal(source, SHAPE)
    source[:] = result.array("source.projection")[:] = 0
    assert result.model.transform("source", NEW, "target") == pytest.approx(
        NEW @ TURN + 5, abs=0.01
    )


def test_calls_side_by_side_agree_and_give_blas_its_threads_back(result):
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(3) as pool:
        before = threadpool_info()
        for other in pool.map(lambda _: cospace.align(SHAPE, MOVED), range(3)):
            assert np.array_equal(other.embedding("source"), result.embedding("source"))
        assert threadpool_info() == before


def test_progress_is_drawn_and_wiped_or_passed_on(capsys, monkeypatch):
    monkeypatch.setattr(progress, "_PATIENCE", 0)
    seen = []
    cospace.align(SHAPE, MOVED, progress=seen.append)
    cospace.align(SHAPE, MOVED)
    assert seen[0].fraction < seen[-1].fraction == 1
    assert capsys.readouterr().err == ""
    cospace.align(SHAPE, MOVED, progress=True)
    lines = capsys.readouterr().err.split("\r")
    assert lines[1].startswith("load")
    assert lines[-2].isspace()


def test_the_summary_keeps_users_text_as_text(tmp_path):
    np.save(tmp_path / "<b>.npy", SHAPE)
    result = cospace.align(tmp_path / "<b>.npy", MOVED)
    assert str(result).startswith("Verdict: reliable\n")
    assert "<b>.npy, 200 x 3" in str(result)
    assert "&lt;b&gt;.npy, 200 x 3" in result._repr_html_()


def test_the_plot_shows_every_row_on_its_partner(result, tmp_path):
    pytest.importorskip("matplotlib").use("agg")
    figure = result.plot()
    figure.savefig(tmp_path / "plot.png")
    source, target = (np.sort(it.get_offsets().data, axis=0) for it in figure.axes[0].collections)
    assert source.shape == (200, 2)
    assert source == pytest.approx(target, abs=0.01)
    assert figure.axes[1].get_legend().get_texts()[0].get_text() == "<inner> $x^$"


def test_the_transformer_works_in_a_pipeline():
    pytest.importorskip("sklearn")
    from sklearn.base import clone
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline

    from cospace.sklearn import Aligner

    pipeline = clone(make_pipeline(Aligner(MOVED), KNeighborsClassifier(1))).fit(SHAPE, LABELS)
    copy = pickle.loads(pickle.dumps(pipeline))
    assert list(copy.predict(NEW)) == LABELS[::40]
    assert copy[0].transform(SHAPE) == pytest.approx(MOVED[PARTNERS], abs=0.01)
    assert len(copy[0].get_feature_names_out()) == 3
    noise = np.random.default_rng(0).random((60, 3))
    with pytest.raises(ValueError, match="accept="):
        Aligner(MOVED, options={"effort": "fast"}).fit(noise)
