"""The losses."""

from . import classes, ctc, likelihoods, margins, multiclass, probabilities, regression

MODULES = (regression, likelihoods, classes, probabilities, margins, multiclass, ctc)
SPECS = [spec for module in MODULES for spec in module.SPECS]
