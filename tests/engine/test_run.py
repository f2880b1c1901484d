"""A whole run, over its pool of processes."""

from dataclasses import replace

import pytest
from packages import with_a_faulty_neg

from opdiff._job import make_job
from opdiff.engine import run


def test_an_error_in_one_operator_does_not_lose_those_that_are_finished(monkeypatch):
    monkeypatch.setattr(run, "SAVING_SHARE", 1e-12)
    job, saved = make_job(["relu"], ["torch"], ["float32"], ["forward"], examples=300), []
    job = replace(job, ops=["relu", "neg"], load=with_a_faulty_neg)
    with pytest.raises(ZeroDivisionError):
        run.run(job, 1, lambda done, total: None, saved.append)
    assert [cell.op for cell in saved[-1].cells] == ["relu"] and not saved[-1].complete
