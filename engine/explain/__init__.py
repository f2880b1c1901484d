"""Why a result is wrong: a trace, a diagnosis and pictures."""
