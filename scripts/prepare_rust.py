"""Get Rust's `core` ready for every chip now, rather than in the middle of the first check."""

import shutil
import subprocess

from treegen import chips


def prepare(triple: str) -> None:
    try:
        chips.rust_command(triple)
    except chips.CannotRun as error:
        print(f"Rust for {triple} is not ready. {error}")


def main() -> None:
    triples = [chip.rust_triple for chip in chips.CHIP_FACTS.values() if chip.rust_triple]
    if shutil.which("rustup"):
        ready_built = [triple for triple in triples if not triple.startswith("avr")]
        for wish in (["component", "add", "rust-src", "clippy"], ["target", "add", *ready_built]):
            if subprocess.run(["rustup", *wish], capture_output=True).returncode:
                print(f"`rustup {' '.join(wish)}` failed, so treegen will use any other rustc that it finds.")
                break
    print("Building Rust's core library for each chip that lacks it. Each takes some 20 seconds, once.")
    chips.in_parallel(prepare, triples)


if __name__ == "__main__":
    main()
