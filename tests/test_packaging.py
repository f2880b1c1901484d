import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
FOLDERS = ("api", "adapters", "cases", "engine", "reference", "reports")


def test_a_wheel_built_from_the_sdist_holds_every_file_under_one_name(tmp_path):
    source, ignore = tmp_path / "source", shutil.ignore_patterns("__pycache__", ".*")
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=ignore)
    expected = {
        f"opdiff/{path.relative_to(source)}".replace("opdiff/api/", "opdiff/")
        for path in source.rglob("*")
        if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run([sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True)
    (wheel,) = (source / "dist").glob("*.whl")
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert "opdiff/cases/known/conv.toml" in names
    assert names == expected
