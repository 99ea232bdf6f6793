import json

import pytest

from cospace_core.solution import SOLVER_VERSION
from tests.core import golden

RECORDED = json.loads(golden.RECORD.read_text())


@pytest.mark.parametrize("name", golden.PROBLEMS)
def test_answers_change_only_with_the_solver_version(name):
    assert RECORDED["version"] == SOLVER_VERSION, golden.__doc__
    assert golden.agree(golden.answer(name), RECORDED["answers"][name]), golden.__doc__
