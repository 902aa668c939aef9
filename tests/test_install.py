"""Installed outside the checkout, from each kind of package, itttrace does the same."""

import os
import re
import shutil
import site
import subprocess
import sys
import zipfile

import pytest

import itttrace
from support import EXAMPLE, ROOT

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip", "--quiet"]
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
NAME = f"itttrace-{itttrace.__version__}"


@pytest.fixture(scope="module")
def dist():
    subprocess.run([ROOT / "scripts" / "wheels.sh"], check=True)
    return ROOT / "dist"


@pytest.fixture
def source_package(dist):
    return dist / f"{NAME}.tar.gz"


@pytest.fixture
def wheel(dist):
    return dist / f"{NAME}-py3-none-manylinux_2_17_{os.uname().machine}.whl"


@pytest.fixture
def git_url(tmp_path):
    """A git repository of what a build needs, as it stands in the working tree."""
    folder = tmp_path / "repository"
    for name in ("itttrace", "native"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "copy"]):
        subprocess.run([*GIT, *step], cwd=folder, check=True)
    return f"git+file://{folder}"


def installed(folder, source, **variables):
    """The command of a new environment, which borrows only the dependencies from this one."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder / "env"], check=True)
    python = folder / "env/bin/python"
    install = [*PIP, "--python", python, "install", "--no-deps", "--no-cache-dir", source]
    subprocess.run(install, env={**os.environ, **variables}, check=True)
    (packages,) = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(os.linesep.join(site.getsitepackages()))

    def command(*args):
        program = folder / "env/bin/itttrace"
        return subprocess.run([program, *args], cwd=folder, capture_output=True, text=True)

    return command


@pytest.mark.parametrize("source", ["wheel", "source_package", "git_url"])
def test_an_installed_copy_traces_the_example(request, tmp_path, source):
    command = installed(tmp_path, request.getfixturevalue(source))
    assert "conv2/3x3" in command("run", EXAMPLE, "--runs", "3").stderr
    inferences = command("report", "--table", "inferences", "--format", "csv").stdout
    assert inferences.count("data[1,3,224,224]") == 3
    assert command("report", "-o", "report.html").returncode == 0


@pytest.mark.parametrize(
    ("platform", "library"),
    [
        ("win_amd64", "libitttrace.dll"),
        ("manylinux_2_17_x86_64", "libitttrace.so"),
        ("manylinux_2_17_aarch64", "libitttrace.so"),
    ],
)
def test_a_wheel_holds_its_own_collector_and_says_that_it_is_typed(dist, platform, library):
    names = zipfile.ZipFile(dist / f"{NAME}-py3-none-{platform}.whl").namelist()
    assert [name for name in names if name.endswith((".so", ".dll"))] == [f"itttrace/{library}"]
    assert "itttrace/py.typed" in names


@pytest.mark.parametrize(("machine", "elf_name"), [("x86_64", "X86-64"), ("aarch64", "AArch64")])
def test_a_manylinux_wheel_keeps_the_promise_of_its_name(dist, tmp_path, machine, elf_name):
    wheel = zipfile.ZipFile(dist / f"{NAME}-py3-none-manylinux_2_17_{machine}.whl")
    library = wheel.extract("itttrace/libitttrace.so", tmp_path)
    elf = subprocess.check_output(["readelf", "-h", "-d", "-V", library], text=True)
    assert elf_name in elf
    assert "NODELETE" in elf
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", elf))) <= 17


def test_a_compilers_warning_stops_only_a_build_that_asks_for_that(source_package, tmp_path, capfd):
    compiler = "cc -DTWICE=1 -DTWICE=2"
    with pytest.raises(subprocess.CalledProcessError):
        installed(tmp_path, source_package, CC=compiler, ITTTRACE_WERROR="1")
    assert "redefined" in capfd.readouterr().err
    command = installed(tmp_path, source_package, CC=compiler, ITTTRACE_WERROR="")
    assert command("run", "--", "true").returncode == 0


@pytest.mark.usefixtures("dist")  # which provides the build's tools
@pytest.mark.parametrize(
    ("system", "tag"), [("win-amd64", "win_amd64"), ("linux-x86_64", "manylinux_2_17_x86_64")]
)
def test_a_machine_without_a_compiler_asks_for_zig_and_builds_with_it(tmp_path, system, tag):
    as_pip_does = (
        "import sys, hatchling.build as backend\n"
        "print(*backend.get_requires_for_build_wheel(), backend.build_wheel(sys.argv[1]))"
    )
    env = {**os.environ, "_PYTHON_HOST_PLATFORM": system, "CC": "no-such-compiler"}
    command = [ROOT / ".cache/build/bin/python", "-c", as_pip_does, tmp_path]
    required, built = subprocess.check_output(command, cwd=ROOT, env=env, text=True).split()
    assert required.startswith("ziglang")
    assert built == f"{NAME}-py3-none-{tag}.whl"


def test_a_build_for_macos_needs_no_compiler_and_reads_results(source_package, tmp_path, googlenet):
    macos = {"_PYTHON_HOST_PLATFORM": "macosx-14.0-arm64", "CC": "false"}
    command = installed(tmp_path, source_package, **macos)
    refused = command("run", EXAMPLE)
    assert refused.returncode == 2
    assert "collector is not installed" in refused.stderr
    assert "conv2/3x3" in command("report", googlenet).stdout
