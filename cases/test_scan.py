from opdiff.cases.suite import FamilySuite


class TestScan(FamilySuite):
    family = "scan"
