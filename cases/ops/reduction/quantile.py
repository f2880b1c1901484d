"""quantile."""
