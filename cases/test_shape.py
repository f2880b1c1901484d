from opdiff.cases.suite import FamilySuite


class TestShape(FamilySuite):
    family = "shape"
