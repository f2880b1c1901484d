"""Users' ledgers name features, so every feature of a released version must stay."""

import json
from pathlib import Path

import pytest

from opdiff.cases import catalogue
from opdiff.engine.entry_checks import check_features
from opdiff.engine.errors import UsageError

RELEASED = json.loads((Path(__file__).parent / "data/features-1.json").read_text())


@pytest.mark.parametrize("name", RELEASED)
def test_a_ledger_may_name_each_released_feature(name):
    op = catalogue.load(name)
    assert check_features(set(RELEASED[name].split()), {}, [op]) is None


def test_a_feature_that_is_gone_would_be_noticed():
    with pytest.raises(UsageError, match="unknown feature 'near_one'"):
        check_features({"near_one"}, {}, [catalogue.load("neg")])
