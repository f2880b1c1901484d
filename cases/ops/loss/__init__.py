"""The losses."""

from . import classes, ctc, margins, probabilities, regression

SPECS = [*regression.SPECS, *classes.SPECS, *probabilities.SPECS, *margins.SPECS, *ctc.SPECS]
