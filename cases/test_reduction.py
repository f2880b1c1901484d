from opdiff.cases.suite import FamilySuite


class TestReduction(FamilySuite):
    family = "reduction"
