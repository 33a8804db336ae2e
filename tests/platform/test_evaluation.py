import pytest

from bridgezone.errors import InputError
from bridgezone.platform.evaluation import evaluate
from tests.made_up_runs import make_run


def test_chosen_seeds_that_did_not_finish_are_named(tmp_path):
    run = make_run(tmp_path, [-7.0, "failed", "running"], points=5)
    with pytest.raises(InputError, match=r"\(seed 1: failed, seed 2: running\)"):
        evaluate(run, seeds=[1, 2])
