from opdiff.cases.suite import FamilySuite


class TestActivation(FamilySuite):
    family = "activation"
