from opdiff.cases.suite import FamilySuite


class TestBinary(FamilySuite):
    family = "binary"
