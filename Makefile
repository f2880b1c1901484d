# Each target sets itself up: this file only fetches tox, and tox owns the environments.
PYTHON ?= python3
TOX := .bootstrap/bin/tox

.PHONY: report test test-all clean

report: $(TOX)
	$(TOX) run -e report -- $(ARGS)

# The slowest tests rotate: each commit runs another sixth of their cases.
test: $(TOX)
	$(TOX) run-parallel --parallel all --parallel-live -- --sixth $$(git rev-list --count HEAD || echo 0)

test-all: $(TOX)
	$(TOX) run-parallel --parallel all --parallel-live

clean:
	rm -rf .bootstrap .tox build dist *.egg-info

$(TOX):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "opdiff needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .bootstrap
	.bootstrap/bin/python -m pip install --quiet 'tox>=4.21'
