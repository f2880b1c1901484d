from opdiff.cases.suite import FamilySuite


class TestRecurrent(FamilySuite):
    family = "recurrent"
