"""Scoring keeps NumPy to one thread, and gives the user's own limit back."""

from media_files import head, scene
from threadpoolctl import ThreadpoolController

from mien import Analyzer
from mien.pipeline import blas
from mien.pipeline.scoring import Scorer


def threads():
    return {library["num_threads"] for library in blas._libraries().info()}


def test_faces_are_scored_on_one_thread(monkeypatch):
    seen = []
    monkeypatch.setattr(Scorer, "__call__", lambda *both, real=Scorer.__call__: seen.append(threads()) or real(*both))
    with ThreadpoolController().limit(limits=2):
        before = threads()
        assert len(Analyzer()(scene((head(0), 20, 20), (head(1), 330, 20)))) == 2
        assert threads() == before
    assert seen[0] <= {1}


def test_the_limit_returns_only_when_the_last_user_leaves():
    with ThreadpoolController().limit(limits=2):
        before = threads()
        with blas.ONE_BLAS_THREAD:
            with blas.ONE_BLAS_THREAD:
                pass
            assert threads() <= {1}
        assert threads() == before
