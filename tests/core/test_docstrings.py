import doctest

import pytest

from cospace_core.alignment import align
from cospace_core.transport import dense


@pytest.mark.parametrize("module", [align, dense])
def test_the_examples_in_docstrings_run(module):
    outcome = doctest.testmod(module)
    assert (outcome.failed, outcome.attempted > 0) == (0, True)
