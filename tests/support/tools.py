"""The compilers that tests choose on purpose, and a machine that has none."""

from treegen import chips


def oldest_rustc():
    """Generated Rust must build with 1.63, which is the one that `make setup` installs on Debian 12."""
    return min(chips.rust_compilers(), key=lambda rustc: rustc.release).program


def hide_tools(monkeypatch, folder, zig=False):
    """Leave treegen nothing to find but what is put in `folder`, and pip's zig if that is wanted."""
    for variable in ("PATH", "CARGO_HOME", "PLATFORMIO_CORE_DIR"):
        monkeypatch.setenv(variable, str(folder))
    monkeypatch.delenv("PLATFORMIO_PACKAGES_DIR", raising=False)
    if not zig:
        monkeypatch.setattr("treegen.chips.compilers.find_spec", lambda name: None)
