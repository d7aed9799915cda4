"""Calling PlatformIO, and reading what it says."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal
from urllib.request import getproxies

from treegen.chips import CannotRun, invoke
from treegen.errors import CheckError

LISTING_SECONDS = 10
"""With no network, PlatformIO would go on asking its registry for half a minute."""
UPLOAD_SECONDS = 600

_SETTINGS = {
    "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
    "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    "PLATFORMIO_NO_ANSI": "true",
    "PYTHONIOENCODING": "utf-8",
}


@dataclass(frozen=True)
class Use:
    """Bytes of one kind of memory."""

    used: int
    available: int


@dataclass(frozen=True)
class BuildLog:
    succeeded: bool
    log: str
    flash: Use | None
    ram: Use | None
    """Static data only. Either size is None where the platform does not print it."""

    @property
    def overflow(self) -> Literal["flash", "ram"] | None:
        """The memory that the linker ran out of, in which case it leaves no image to measure."""
        region = re.search(r"(?:will not fit in|is not within) region .(\w+)", self.log)
        if region is None:
            return None
        return "ram" if re.search(r"(?i)ram|data|tcm", region[1]) else "flash"


def command() -> list[str]:
    """Prefer the user's own PlatformIO, as two versions in one home replace each other's packages."""
    if program := shutil.which("pio"):
        return [program]
    if find_spec("platformio"):
        return [sys.executable, "-m", "platformio"]
    raise CannotRun("PlatformIO is missing.", "pip install platformio")


def list_boards(installed: bool) -> list[dict[str, Any]]:
    """List the boards of the installed platforms, or the registry's too. Empty if PlatformIO cannot say."""
    if not installed and _is_offline():
        return []
    try:
        done = _pio("boards", "--json-output", *["--installed"] * installed, timeout=LISTING_SECONDS)
    except (CannotRun, subprocess.TimeoutExpired):
        return []
    listing = re.search(r"^\[\{.*\]$", done.stdout, re.MULTILINE)
    return json.loads(listing[0]) if listing else []


def build(project: Path, environment: str) -> BuildLog:
    done = _pio("run", "--environment", environment, project=project)
    return BuildLog(done.returncode == 0, done.stdout, *read_sizes(done.stdout))


def upload(project: Path, environment: str, port: str) -> None:
    arguments = "run", "--environment", environment, "--target", "upload", f"--upload-port={port}"
    try:
        done = _pio(*arguments, project=project, timeout=UPLOAD_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise CheckError(f"The upload to {port} did not end. Plug the board in again, and retry.") from error
    if done.returncode:
        raise CheckError(
            f"The upload failed. Check the board's id and cable. {project / 'platformio.ini'} can name "
            f"another upload_protocol. PlatformIO said:\n{complaint(done.stdout)}"
        )


def read_sizes(log: str) -> tuple[Use | None, Use | None]:
    """Return flash and RAM as the platform counts them, against its own limits, such as a partition's."""
    sizes = {
        memory: Use(int(used), int(available))
        for memory, used, available in re.findall(r"(Flash|RAM): .*used (\d+) bytes from (\d+) bytes", log)
    }
    # Teensy's own tool replaces PlatformIO's. It lists parts that add up, and then what is free.
    for memory, parts, free in re.findall(r"teensy_size: +(FLASH|RAM1):(.*)free for .*?:(-?\d+)", log):
        used = sum(map(int, re.findall(r"\d+", parts)))
        sizes["Flash" if memory == "FLASH" else "RAM"] = Use(used, used + int(free))
    return sizes.get("Flash"), sizes.get("RAM")


def complaint(log: str, most: int = 12) -> str:
    """Pick out the lines that tell what went wrong."""
    lines = [line[:200] for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.search(r"(?i)error|exception|undefined|not found", line)]
    return "\n".join(list(dict.fromkeys(errors))[:most] or lines[-most:])


def _is_offline() -> bool:
    """PlatformIO's own test always passes. Behind a proxy, only the proxy can look up a name."""
    if getproxies():
        return False
    try:
        socket.getaddrinfo("platformio.org", None)
    except OSError:
        return True
    return False


def _pio(
    *arguments: str, project: Path | None = None, timeout: float | None = None
) -> subprocess.CompletedProcess[str]:
    """Run PlatformIO. If that is cut short, end all that it started: SCons builds on after a Ctrl-C."""
    with subprocess.Popen(
        [*command(), *arguments],
        cwd=project,
        env=os.environ | _SETTINGS,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            output, _ = process.communicate(timeout=timeout)
        except BaseException:
            _end_with_children(process.pid)
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, output)


def _end_with_children(pid: int) -> None:
    if sys.platform == "win32":
        invoke(["taskkill", "/F", "/T", "/PID", str(pid)])
    else:
        with suppress(ProcessLookupError):
            os.killpg(pid, signal.SIGKILL)
