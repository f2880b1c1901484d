from opdiff.cases.suite import FamilySuite


class TestProducts(FamilySuite):
    family = "products"
