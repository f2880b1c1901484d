from ...binding import same_names

BINDINGS = same_names("torch.", "unique unique_consecutive")
