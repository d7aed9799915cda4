"""A PlatformIO home in which the real `pio` builds and uploads with no network.

Its platforms bear the official names, so generated projects build unchanged, but they use the system's
compilers and uploaders.
"""

import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

from platformio.dependencies import get_core_dependencies

HERE = Path(__file__).parent
ARDUINO_AVR = Path("/usr/share/arduino/hardware/arduino/avr")


def _avr(mcu, variant, flash, ram, protocol, speed):
    build = {
        "mcu": mcu,
        "core_folder": str(ARDUINO_AVR / "cores/arduino"),
        "variant_folder": str(ARDUINO_AVR / "variants" / variant),
    }
    return _manifest(build, flash, ram, protocol=protocol, speed=speed)


def _cortex_m(mcu, flags, flash_start, flash, ram):
    build = {
        "mcu": mcu,
        "cpu_flags": flags.split(),
        "flash_start": flash_start,
        "core_folder": str(HERE / "cortex_m"),
    }
    return _manifest(build, flash, ram, protocol="gdb")


def _manifest(build, flash, ram, **upload):
    return {
        "name": f"Simulated {build['mcu']}",
        "vendor": "treegen",
        "url": "",
        "frameworks": ["arduino"],
        "build": {"f_cpu": "16000000L", **build},
        "upload": {"maximum_size": flash, "maximum_ram_size": ram, **upload},
    }


_AVR_BOARDS = {
    "uno": _avr("atmega328p", "standard", 32256, 2048, "arduino", 115200),
    "nanoatmega328": _avr("atmega328p", "eightanaloginputs", 30720, 2048, "arduino", 57600),
    "megaatmega2560": _avr("atmega2560", "mega", 253952, 8192, "wiring", 115200),
}
_MICROBIT = _cortex_m("nrf51822", "-mcpu=cortex-m0 -DNRF51", 0, 262144, 16384)
# As the Nano 33 BLE's core does, this one uses the FPU but passes floats in integer registers.
_NETDUINO = _cortex_m(
    "stm32f405rgt6", "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi=softfp", 0x08000000, 1048576, 131072
)
_PLATFORMS = {
    "atmelavr": ("atmelavr.py", _AVR_BOARDS),
    "nordicnrf51": ("cortex_m.py", {"bbcmicrobit": _MICROBIT}),
    "ststm32": ("cortex_m.py", {"netduino2plus": _NETDUINO}),
    "native": ("native.py", {}),
}


@contextmanager
def offline_platformio(home):
    """Fill `home`, and yield the environment variables that make `pio` use it and nothing else."""
    _install_scons(home / "packages/tool-scons")
    for name, (builder, boards) in _PLATFORMS.items():
        _install_platform(home / "platforms" / name, builder, boards)
    _install_launcher(home / "bin/pio")
    # Where no network namespace can be had, a proxy that refuses every call keeps `pio` offline.
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        proxy = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        yield {
            "PATH": os.pathsep.join(
                [str(home / "bin"), str(Path(sys.executable).parent), os.environ["PATH"]]
            ),
            "PLATFORMIO_CORE_DIR": str(home),
            "PLATFORMIO_BUILD_CACHE_DIR": str(home / "objects"),
            "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
            "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
            "http_proxy": proxy,
            "https_proxy": proxy,
            "no_proxy": "",
        }


def _install_scons(folder):
    version = get_core_dependencies()["tool-scons"].lstrip("~")
    _register(folder, "tool", version)
    _write_json(folder / "package.json", {"name": folder.name, "version": version})
    (folder / "scons.py").write_text("import SCons.Script\n\nSCons.Script.main()\n")


def _install_platform(folder, builder, boards):
    _register(folder, "platform", "1.0.0")
    shutil.copytree(HERE / "builders", folder / "builder")
    shutil.copy(folder / "builder" / builder, folder / "builder/main.py")
    manifest = {"name": folder.name, "title": f"Stand-in for {folder.name}", "version": "1.0.0"}
    if boards:
        manifest["frameworks"] = {"arduino": {"script": "builder/arduino.py"}}
        # PlatformIO takes a platform for an embedded one only if it lists an uploader, and then installs it.
        manifest["packages"] = {"tool-scons": {"type": "uploader", "owner": "platformio", "version": "*"}}
    _write_json(folder / "platform.json", manifest)
    for board, board_manifest in boards.items():
        _write_json(folder / "boards" / f"{board}.json", board_manifest)


def _register(folder, kind, version):
    """Leave the record that PlatformIO leaves when it installs a package from its registry."""
    spec = {"owner": "platformio", "id": None, "name": folder.name, "requirements": None, "uri": None}
    _write_json(folder / ".piopm", {"type": kind, "name": folder.name, "version": version, "spec": spec})


def _install_launcher(path):
    command = shlex.join([*_without_network(), sys.executable, "-m", "platformio"])
    path.parent.mkdir()
    path.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
    path.chmod(0o755)


def _without_network():
    """Return the prefix that runs a command with only a loopback device, if this user may do that."""
    isolate = ["unshare", "-n" if os.geteuid() == 0 else "-rn"]
    prefix = [*isolate, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    return prefix if subprocess.run([*prefix, "true"], capture_output=True).returncode == 0 else []


def _write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))
