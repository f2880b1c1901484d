import subprocess
import sys

from command import opdiff, results_in


def pytest_run(*arguments, cwd):
    command = [sys.executable, "-m", "pytest", "--pyargs", "opdiff.cases", "-p", "no:cacheprovider"]
    return subprocess.run([*command, *arguments], cwd=cwd, capture_output=True, text=True)


def test_xdist_workers_give_one_report_with_the_cells_of_the_command(tmp_path):
    done = pytest_run(
        "-k", "conv2d and gradient", "-n", "2", "--opdiff-examples", "8", cwd=tmp_path
    )
    assert done.returncode == 0, done.stdout
    assert "2 passed" in done.stdout
    under_pytest = results_in(tmp_path)["cells"]
    opdiff("run", "conv2d", "--check", "gradient", "--examples", "8", cwd=tmp_path)
    assert len(under_pytest) == 8
    assert sorted(under_pytest, key=str) == sorted(results_in(tmp_path)["cells"], key=str)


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
