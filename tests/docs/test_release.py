"""What a release ships, and under which version."""

import re
import subprocess

import pytest
from pages import REPOSITORY, text_of


@pytest.mark.parametrize(
    ("file", "pattern"),
    [
        ("pyproject.toml", r'^version = "(.*)"'),
        ("python/pyproject.toml", r'^version = "(.*)"'),
        ("python/backstay/__init__.py", r'^__version__ = "(.*)"'),
        ("deploy/helm/backstay/Chart.yaml", r"^(?:version|appVersion): (.*)"),
        ("deploy/README.md", r"backstay:(\d+\.\d+\.\d+)"),
        ("docs/install.md", r"backstay[-_](\d+\.\d+\.\d+)"),
    ],
)
def test_the_version_is_that_of_the_program(file, pattern):
    (version,) = re.findall(r"project\(backstay VERSION (\S+)", text_of("CMakeLists.txt"))
    assert set(re.findall(pattern, text_of(file), re.MULTILINE)) == {version}


def test_packages_take_no_untracked_file_from_a_clone(tmp_path):
    def shipped_after(commands):
        script = f'set -e; source "$0"; {commands}; tracked_files docs'
        words = ["bash", "-c", script, str(REPOSITORY / "packaging/common.sh")]
        done = subprocess.run(words, cwd=tmp_path, check=True, capture_output=True, text=True)
        return done.stdout.split("\0")[:-1]

    (tmp_path / "CMakeLists.txt").touch()
    assert shipped_after("mkdir docs; touch docs/page.md") == ["docs/page.md"]
    assert shipped_after("git init -q; git add docs; touch docs/site.key") == ["docs/page.md"]
