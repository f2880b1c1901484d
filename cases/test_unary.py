from opdiff.cases.suite import FamilySuite


class TestUnary(FamilySuite):
    family = "unary"
