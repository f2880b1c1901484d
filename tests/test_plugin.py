import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from command import opdiff, results_in


def pytest_run(*arguments, cwd):
    command = [sys.executable, "-m", "pytest", "--pyargs", "opdiff.cases", "-p", "no:cacheprovider"]
    return subprocess.run([*command, *arguments], cwd=cwd, capture_output=True, text=True)


SERVER = """
import socket, sys
from execnet.script import socketserver
listener = socket.create_server(("127.0.0.1", 0))
print(listener.getsockname()[1], flush=True)
socketserver.execmodel = __import__("execnet").gateway_base.get_execmodel("thread")
socketserver.startserver(listener)
"""
OWN_LEDGER = (Path(__file__).parent / "data/ledger-1.toml").read_text()


def test_remote_workers_give_one_report_with_the_cells_of_the_command(tmp_path):
    """The ledger's path is relative, so it leads nowhere from a worker's folder."""
    (tmp_path / "pyproject.toml").write_text('[tool.opdiff]\nexamples = 8\nbackend = "paddle"')
    (tmp_path / "mine.toml").write_text(OWN_LEDGER)
    remotes, workers = [tmp_path.with_name(f"{tmp_path.name}-{name}") for name in "ab"], []
    with ExitStack() as stack:
        for folder in remotes:
            folder.mkdir()
            command = [sys.executable, "-c", SERVER]
            server = stack.enter_context(
                subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE)
            )
            stack.callback(server.kill)
            workers += ["--tx", f"socket=127.0.0.1:{int(server.stdout.readline())}"]
        chosen = ("-k", "(conv2d or interpolate) and gradient", "--opdiff-known=mine.toml")
        done = pytest_run(*chosen, "-v", "--dist", "load", *workers, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "[gw0] [" in done.stdout and "[gw1] [" in done.stdout
    assert not [path for folder in remotes for path in folder.rglob("results.json")]
    remote = results_in(tmp_path)
    assert "one-pixel" in [defect["id"] for defect in remote["defects"]]

    opdiff(
        "run", "conv2d", "interpolate", "--check", "gradient", "--known", "mine.toml", cwd=tmp_path
    )
    assert len(remote["cells"]) == 10
    assert remote["cells"] == results_in(tmp_path)["cells"]


def test_a_new_finding_fails_its_test(tmp_path):
    options = ("--opdiff-no-known", "--opdiff-backend", "paddle")
    done = pytest_run("-k", "one_hot and parameters", *options, cwd=tmp_path)
    assert done.returncode == 1
    assert "out is float32, expected int64" in done.stdout
    assert (
        tmp_path
        / results_in(tmp_path)["findings"][0]["repro"].replace("repro", "opdiff-report/repro")
    ).exists()


def test_a_misspelt_backend_is_an_error_and_not_a_skip(tmp_path):
    done = pytest_run("--opdiff-backend", "torhc", cwd=tmp_path)
    assert done.returncode == 2
    assert "did you mean 'torch'" in done.stdout


def test_other_projects_get_no_report_and_no_slow_import(tmp_path):
    test = "import sys\ndef test_light():\n    assert 'opdiff.engine' not in sys.modules\n"
    (tmp_path / "test_theirs.py").write_text(test)
    assert subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path).returncode == 0
    assert not (tmp_path / "opdiff-report").exists()
