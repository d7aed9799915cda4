"""Install what the Makefile's targets need. This runs before treegen is installed, on a bare Python."""

import argparse
import os
import re
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

FOR_TESTS = (
    "arduino-builder",
    "arduino-core-avr",
    "avrdude",
    "cargo",
    "chromium",
    "cmake",
    "cppcheck",
    "gdb-multiarch",
    "graphviz",
    "iproute2",
    "libclang-rt-dev",
    "procps",
    "qemu-system-arm",
    "rust-clippy",
    "simavr",
)
"""Debian packages beyond those that `treegen doctor` knows of."""

AS_GOOD_ON_PATH = ("cargo", "chromium", "cmake", "cppcheck")
REPLACED_BY_RUSTUP = ("cargo", "rust-clippy", "rust-src", "rustc")


def install_system() -> None:
    packages = runpy.run_path(str(ROOT / "treegen/chips/installing.py"))["PACKAGES"]
    wanted = {name for package in packages.values() for name in package.debian} | set(FOR_TESTS)
    wanted -= set(filter(shutil.which, AS_GOOD_ON_PATH))
    if not (shutil.which("apt-get") and shutil.which("dpkg-query")):
        print("This is not Debian or Ubuntu, so install your system's own versions of these if a test fails")
        print(f"for want of one. `treegen doctor` shows what it finds.\n  {' '.join(sorted(wanted))}")
        return
    listing = output("dpkg-query", "--show", "--showformat=${db:Status-Status} ${Package}\n")
    installed = set(re.findall(r"^installed (\S+)", listing, re.MULTILINE))
    if "rustup" in installed:  # the distribution's package of it conflicts with these
        wanted -= set(REPLACED_BY_RUSTUP)
    if not find_spec("ensurepip"):
        wanted.add("python3-venv")
    if missing := sorted(wanted - installed):
        apt_install(missing)


def apt_install(names: list[str]) -> None:
    if os.geteuid() and not shutil.which("sudo"):
        sys.exit(f"As root, run: apt-get install --no-install-recommends {' '.join(names)}")
    apt = [*["sudo"] * bool(os.geteuid()), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    subprocess.run([*apt, "update"])  # one stale source of many is no reason to stop
    policy = output("apt-cache", "policy", *names)
    offered = re.findall(r"^(\S+):\n.*\n +Candidate: [^(]", policy, re.MULTILINE)
    if absent := sorted(set(names) - set(offered)):
        print(f"This release has no package of: {' '.join(absent)}. Tests that need one will not pass.")
    if offered:
        call(*apt, "install", "--yes", "--no-install-recommends", "--no-remove", *offered)


def install_python(venv: Path, extras: str, group: str | None, oldest: bool) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("treegen needs Python 3.11 or later. Name one, as in: make PYTHON3=python3.12")
    import tomllib

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    python = str(venv / "bin" / "python")
    if not Path(python).exists():
        call(sys.executable, "-m", "venv", *["--without-pip"] * (not find_spec("ensurepip")), str(venv))
    requirements = group_requirements(settings["dependency-groups"], group) if group else []
    if oldest:
        requirements += lowest_versions(settings["project"], requirements)
    call(*installer(python), "--quiet", "--editable", f"{ROOT}[{extras}]", *requirements)


def group_requirements(groups: dict[str, list], name: str) -> list[str]:
    """Expand a dependency group here, since only the newest pip can."""
    found, pending = [], list(groups[name])
    while pending:
        entry = pending.pop(0)
        if isinstance(entry, str):
            found.append(entry)
        else:
            pending += groups[entry["include-group"]]
    return found


def lowest_versions(project: dict, requirements: list[str]) -> list[str]:
    """Turn each `>=` into `==`, but for packages that `requirements` already holds at one version."""
    pinned = {line.partition("==")[0] for line in requirements}
    optional = [line for lines in project["optional-dependencies"].values() for line in lines]
    lines = (line.partition(">=") for line in (*project["dependencies"], *optional, *requirements))
    return [f"{name}=={rest}" for name, bound, rest in lines if bound and name not in pinned]


def installer(python: str) -> list[str]:
    if shutil.which("uv"):
        return ["uv", "pip", "install", "--python", python]
    if Path(python).with_name("pip").exists():
        return [python, "-m", "pip", "install", "--disable-pip-version-check"]
    if find_spec("pip"):
        return [sys.executable, "-m", "pip", "--python", python, "install"]
    sys.exit("This Python has no pip. On Debian and Ubuntu, `make setup` installs it, as python3-venv.")


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"}).stdout


def call(*command: str) -> None:
    if status := subprocess.run(command).returncode:
        sys.exit(status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="what", required=True)
    commands.add_parser("system", help="compilers, simulators and the tools of the tests")
    python = commands.add_parser("python", help="a virtual environment with treegen in it")
    python.add_argument("venv", type=Path)
    python.add_argument("--extras", required=True)
    python.add_argument("--group")
    python.add_argument("--oldest", action="store_true", help="take the lowest version that each `>=` allows")
    arguments = parser.parse_args()
    if arguments.what == "system":
        install_system()
    else:
        install_python(arguments.venv, arguments.extras, arguments.group, arguments.oldest)


if __name__ == "__main__":
    main()
