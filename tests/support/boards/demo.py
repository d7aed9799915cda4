"""`make flash-demo`: flash, record and classify on simulated boards, with no network."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tests.support.boards import feed_signal, offline_platformio, simulated
from treegen.deploy.ports import open_port

DATA = Path(__file__).parents[3] / "examples" / "wine.csv"
PITCHES = {"hum": 0.05, "whine": 0.25}
"""Of the synthetic tones on pin A0, in cycles a sample."""
FIRST_SKETCH = """#include <Arduino.h>
void setup() { Serial.begin(115200); Serial.println("Ready"); }
void loop()
{
    static uint32_t last = micros();
    while (micros() - last < 5000) {}
    Serial.print("micros:");
    Serial.print(last += 5000);
    Serial.print(",level:");
    Serial.println(analogRead(A0));
}
"""


def run(*command, is_quiet=False):
    print(f"\n$ {shlex.join(command)}", flush=True)
    if (done := subprocess.run(command, capture_output=is_quiet, text=True)).returncode:
        sys.exit(done.stderr or done.returncode)


def tone(label, seed):
    chance, time = np.random.default_rng(seed), np.arange(1000)
    wave = chance.uniform(150, 300) * np.sin(2 * np.pi * PITCHES[label] * time)
    return chance.normal(512 + wave, 15)


def upload(project, environment, port):
    run("pio", "run", "-d", project, "-e", environment, "-t", "upload", "--upload-port", port, is_quiet=True)


def record(port, seed):
    for label in PITCHES:
        feed_signal(port, tone(label, seed))
        run("treegen", "record", "--port", port, "--label", label, "--samples", "300", "-o", "tones")


def from_signal_to_class(port):
    """Record with a sketch of one's own, and then with the project's logger, as a user would."""
    Path("first/src").mkdir(parents=True)
    Path("first/src/main.cpp").write_text(FIRST_SKETCH)
    Path("first/platformio.ini").write_text(
        "[env:uno]\nplatform = atmelavr\nboard = uno\nframework = arduino\n"
    )
    upload("first", "uno", port)
    record(port, seed=1)
    build = "treegen", "build", "tones", "--window", "32", "--board", "uno", "--lang", "c", "-o", "listener"
    run(*build, "--checks", "none")

    sensor = Path("listener/include/sensor.h")
    sensor.write_text(re.sub(r"sample\.level = .*;", "sample.level = analogRead(A0);", sensor.read_text()))
    print(f"\n{sensor} now has: sample.level = analogRead(A0);")
    upload("listener", "uno-logger", port)
    record(port, seed=2)
    run(*build)
    run("treegen", "flash", "listener", "--board", "uno", "--port", port, "--data", "tones", "--rows", "100")

    upload("listener", "uno", port)
    for label in PITCHES:
        feed_signal(port, tone(label, seed=3))
        with open_port(port) as line:
            line.timeout = 20
            heard = [line.readline().decode().strip() for _ in range(5)]
        print(f"Given a new {label}, the board prints: {' '.join(heard)}")
        if set(heard) != {label}:
            sys.exit(1)


def main():
    with tempfile.TemporaryDirectory() as folder, offline_platformio(Path(folder, "platformio")) as variables:
        os.environ.update(variables)
        os.chdir(folder)
        Path(DATA.name).write_bytes(DATA.read_bytes())
        print("The boards are simulated, and PlatformIO's platforms are stand-ins that use system compilers.")
        print("The Uno's times count its cycles. The micro:bit's count 64 ns for each instruction.")
        run("treegen", "train", DATA.name, "-o", "wine.json")
        for board in ("uno", "bbcmicrobit"):
            with simulated(board) as port:
                run("treegen", "flash", "wine.json", "--board", board, "--port", port, "--data", DATA.name)
        with simulated("uno") as port:
            from_signal_to_class(port)


if __name__ == "__main__":
    main()
