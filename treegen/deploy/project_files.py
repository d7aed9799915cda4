"""What every generated folder has in common: its templates, its banner, and the model's library."""

import json
from pathlib import Path
from typing import Any

from treegen.deploy.ports import BAUD_RATE
from treegen.emit import Code, environment
from treegen.errors import InputError
from treegen.files import SIGNATURE, bundled

BANNER = f"This file is {SIGNATURE}, which will replace it. Do not edit."


def require_header(code: Code, what: str) -> None:
    if not code.backend.is_header:
        raise InputError(f'{what} holds C or C++. For Rust, export with `package="cargo"`.')


def render(template: str, **values: Any) -> str:
    page = environment().get_template(f"project/{template}.j2")
    return page.render(banner=BANNER, baud_rate=BAUD_RATE, **values)


def signed_copy(path: str) -> str:
    """Return a file of firmware/, marked as one that treegen may replace."""
    comment = "#" if path.endswith(".py") else "//"
    return f"{comment} {BANNER}\n" + (bundled("firmware") / path).read_text(encoding="utf-8")


def signed_json(content: dict[str, Any]) -> str:
    return json.dumps({"description": BANNER, **content}, indent=2) + "\n"


def library_manifest(code: Code, folder: Path, **build: Any) -> dict[Path, str]:
    """Return the file that makes a folder a PlatformIO library."""
    manifest = {"name": code.name, "version": "1.0.0", **({"build": build} if build else {})}
    return {folder / "library.json": signed_json(manifest)}
