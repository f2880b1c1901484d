from opdiff.cases.suite import FamilySuite


class TestNormalization(FamilySuite):
    family = "normalization"
