from opdiff.cases.suite import FamilySuite


class TestOrder(FamilySuite):
    family = "order"
