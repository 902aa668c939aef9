"""Installed outside the checkout, itttrace does the same."""

import os
import shutil
import site
import subprocess
import sys

import pytest

from support import EXAMPLE, ROOT

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet"]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of what a build needs, as it stands in the working tree."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("itttrace", "native"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "copy"]):
        subprocess.run([*GIT, *step], cwd=folder, check=True)
    return folder


def installed(folder, *source):
    """The command of a new environment, which borrows only the dependencies from this one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    python = folder / "env/bin/python"
    subprocess.run([*PIP, "--python", python, "install", "--no-deps", *source], check=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))

    def command(*args):
        program = folder / "env/bin/itttrace"
        return subprocess.run([program, *args], cwd=folder, capture_output=True, text=True)

    return command


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_traces_the_example(repository, tmp_path, source):
    origin = f"git+file://{repository}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", "--no-deps", "-w", tmp_path, repository], check=True)
        (origin,) = tmp_path.glob("itttrace-*-py3-none-linux_*.whl")
    command = installed(tmp_path, origin)
    assert "conv2/3x3" in command("run", EXAMPLE, "--runs", "3").stderr
    inferences = command("report", "--table", "inferences", "--format", "csv").stdout
    assert inferences.count("data[1,3,224,224]") == 3
    assert command("report", "-o", "report.html").returncode == 0


def test_without_the_collector_all_else_works(repository, tmp_path, googlenet, monkeypatch):
    monkeypatch.setenv("ITTTRACE_TARGET", "any")
    command = installed(tmp_path, repository)
    refused = command("run", EXAMPLE)
    assert refused.returncode == 2
    assert "collector is not built" in refused.stderr
    assert "conv2/3x3" in command("report", googlenet).stdout
