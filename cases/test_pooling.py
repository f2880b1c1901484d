from opdiff.cases.suite import FamilySuite


class TestPooling(FamilySuite):
    family = "pooling"
