"""Reading and writing what users keep: cases, ledgers and results."""
