"""Making a script's call in a child process, where it may crash, hang or corrupt memory."""

from ..engine.results import FindingRecord

SECONDS, COMPILING_SECONDS = 60, 300
"""For the child, which also has to import its framework."""
TRIES, CALLS = 5, 20

SUPERVISOR = """\
import subprocess
import sys
import tempfile

CALL = {call}
file = tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".py")
print(CALL, file=file, flush=True)

# The call is made in a child, since it may not come back. A fault in memory can come and go.
for attempt in range({tries}):
    try:
        status = subprocess.run([sys.executable, {arguments}], timeout={seconds}).returncode
    except subprocess.TimeoutExpired:
        status = "a timeout"
    print("the call ended with", status)
    if status != 0:
        sys.exit(1)
"""
"""The call is written to a file, since a graph compiler may read a function's source."""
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
        arguments='"-c", MANY, file.name' if unstable else "file.name",
        tries=1 if once else TRIES,
        seconds=COMPILING_SECONDS if finding.call.mode == "compile" else SECONDS,
    )
