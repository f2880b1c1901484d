"""Order statistics, histograms, norms, integrals and covariances."""

from . import covariance, histogram, integrals, norms, ranks

SPECS = [*ranks.SPECS, *histogram.SPECS, *norms.SPECS, *integrals.SPECS, *covariance.SPECS]
