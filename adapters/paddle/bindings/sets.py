from ...binding import same_names

BINDINGS = same_names("paddle.", "unique unique_consecutive")
