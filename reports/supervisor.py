"""Making a script's call in a child process, where it may crash, hang or corrupt memory."""

from ..engine.results import FindingRecord

SECONDS, COMPILING_SECONDS = 60, 300
"""For the child, which also has to import its framework."""
TRIES, CALLS = 5, 20

SUPERVISOR = """\
import pathlib
import subprocess
import sys
import tempfile

CALL = {call}

# A graph compiler may read a function's source, so the call needs a file.
folder = tempfile.TemporaryDirectory()
file = pathlib.Path(folder.name, "call.py")
file.write_text(CALL, "utf-8")

# The call is made in a child, since it may not come back. A fault in memory can come and go.
for attempt in range({tries}):
    try:
        child = subprocess.run([sys.executable, {arguments}], timeout={seconds})
        status = child.returncode
    except subprocess.TimeoutExpired:
        status = "a timeout"
    print("the call ended with", status)
    if status != 0:
        sys.exit(1)
"""
REPEATED = """
# It failed only after other calls, so each child makes it many times.
MANY = '''
import runpy, sys
for _ in range({calls}):
    try:
        runpy.run_path(sys.argv[1])
    except SystemExit as end:
        if end.code:
            raise
'''"""


def needs_child(finding: FindingRecord) -> bool:
    unsafe = finding.problem.kind in ("crash", "hang", "mutated", "accepted")
    return unsafe or finding.intermittent or finding.kind == "unstable"


def supervised(program: str, finding: FindingRecord) -> str:
    """Return a script that runs `program` in child processes, and so survives a crash or a hang."""
    call = repr(program) if "'''" in program else f"r'''\n{program}'''"
    unstable = finding.kind == "unstable"
    once = finding.problem.kind in ("hang", "accepted") and not finding.intermittent
    return SUPERVISOR.format(
        call=call + ("\n" + REPEATED.format(calls=CALLS)) * unstable,
        arguments='"-c", MANY, file' if unstable else "file",
        tries=1 if once else TRIES,
        seconds=COMPILING_SECONDS if finding.call.mode == "compile" else SECONDS,
    )
