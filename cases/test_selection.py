from opdiff.cases.suite import FamilySuite


class TestSelection(FamilySuite):
    family = "selection"
