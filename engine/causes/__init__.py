"""From failing cases to findings: one for each cause, small, and with its trigger."""
