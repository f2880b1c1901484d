"""Lets the tests import the module beside them, which `--import-mode=importlib` does not."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent))
