"""`make flash-demo`: run `treegen flash` against simulated boards, with no network."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.boards import offline_platformio, simulated

DATA = Path(__file__).parents[3] / "examples" / "wine.csv"


def treegen(*arguments):
    print(f"\n$ {shlex.join(['treegen', *arguments])}", flush=True)
    if status := subprocess.run(["treegen", *arguments]).returncode:
        sys.exit(status)


def main():
    with tempfile.TemporaryDirectory() as folder, offline_platformio(Path(folder, "platformio")) as variables:
        os.environ.update(variables)
        os.chdir(folder)
        Path(DATA.name).write_bytes(DATA.read_bytes())
        print("The boards are simulated, and PlatformIO's platforms are stand-ins that use system compilers.")
        print("The Uno's times count its cycles. The micro:bit's count 64 ns for each instruction.")
        treegen("train", DATA.name, "-o", "wine.json")
        for board in ("uno", "bbcmicrobit"):
            with simulated(board) as port:
                treegen("flash", "wine.json", "--board", board, "--port", port, "--data", DATA.name)


if __name__ == "__main__":
    main()
