from opdiff.cases.suite import FamilySuite


class TestIndexing(FamilySuite):
    family = "indexing"
