"""Runs before each PlatformIO build, and exports the model again if it has changed.

treegen is needed only then, so anyone can build from the committed header.
"""

import json
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

# PlatformIO runs a library's script from the library's own folder, and the recipe's paths start there.
recipe = json.loads(Path("recipe.json").read_text(encoding="utf-8"))


def fingerprint(path):
    if not Path(path).is_file():
        sys.exit(f"Error: {Path(path).resolve()} is gone. Run `treegen export` on the model's new place.")
    return zlib.crc32(Path(path).read_bytes().replace(b"\r\n", b"\n"))  # Git may change line endings


changed = [path for path, before in recipe["fingerprints"].items() if fingerprint(path) != before]
if changed:
    print(f"{changed[0]!a} has changed: running treegen", flush=True)
    treegen = shutil.which("treegen")
    if treegen is None:
        sys.exit("Error: the model's header is out of date. Put treegen on the PATH, and build again.")
    if subprocess.run([treegen, *recipe["arguments"]]).returncode != 0:
        sys.exit("Error: the model's header is out of date, and treegen could not export it.")
