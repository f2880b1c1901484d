from opdiff.cases.suite import FamilySuite


class TestImage(FamilySuite):
    family = "image"
