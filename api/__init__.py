"""opdiff."""
