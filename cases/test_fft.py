from opdiff.cases.suite import FamilySuite


class TestFft(FamilySuite):
    family = "fft"
