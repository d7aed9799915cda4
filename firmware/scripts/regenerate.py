"""Runs before each PlatformIO build, and exports the model again if its file has changed.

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
model = Path(recipe["model"])
if not model.is_file():
    sys.exit(f"Error: {model.resolve()} is gone. Run `treegen export` on the model in its new place.")

if zlib.crc32(model.read_bytes().replace(b"\r\n", b"\n")) != recipe["crc32"]:  # Git may change line endings
    print("The model has changed: running treegen", flush=True)
    treegen = shutil.which("treegen")
    if treegen is None:
        sys.exit("Error: the model's header is out of date. Put treegen on the PATH, and build again.")
    if subprocess.run([treegen, "export", recipe["model"], *recipe["options"]]).returncode != 0:
        sys.exit("Error: the model's header is out of date, and treegen could not export it.")
