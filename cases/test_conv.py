from opdiff.cases.suite import FamilySuite


class TestConv(FamilySuite):
    family = "conv"
