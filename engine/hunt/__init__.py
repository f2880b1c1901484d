"""Looking for faults until the time is up."""
