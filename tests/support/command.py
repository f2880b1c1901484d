"""Running the command, and reading what it wrote."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "opdiff"]


def opdiff(*arguments, cwd):
    return subprocess.run([*COMMAND, *arguments], cwd=cwd, capture_output=True, text=True)


def results_in(folder):
    def refuse(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads((folder / "opdiff-report/results.json").read_text(), parse_constant=refuse)


def run_script(text, folder):
    (folder / "repro.py").write_text(text)
    return subprocess.run([sys.executable, "repro.py"], cwd=folder, capture_output=True, text=True)
