from opdiff.cases.suite import FamilySuite


class TestLinalg(FamilySuite):
    family = "linalg"
