"""How a case is generated, run, judged, shrunk and recorded. Knows no operator by name."""
