from opdiff.cases.suite import FamilySuite


class TestLoss(FamilySuite):
    family = "loss"
