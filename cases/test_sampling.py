from opdiff.cases.suite import FamilySuite


class TestSampling(FamilySuite):
    family = "sampling"
