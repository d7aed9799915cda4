"""Each way in is built by its own tool, in a folder and from a model with awkward names."""

import subprocess

import pytest

from treegen import CheckError, InputError, export
from treegen.deploy import PACKAGES, package_files
from treegen.emit import generate
from treegen.files import write_files
from treegen.model import Feature, Leaf, Model, Threshold, Tree

HOSTILE = '")\n[x] ${y} $(z) */ \\ 温'
MAIN = (
    '#include "gate.h"\nint main(void) { gate_features in = {2.0f}; return (int)gate_predict(&in) + 40; }\n'
)


def gate(limit=1.0):
    tree = Tree((Threshold(0, limit, True), Leaf((1.0, 0.0)), Leaf((0.0, 1.0))))
    return Model((Feature(HOSTILE),), (tree,), (0.0, 0.0), ("low", HOSTILE), target=HOSTILE, source=HOSTILE)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my pröject").mkdir()
    return tmp_path / "my pröject"


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_arduinos_own_builder_finds_the_library_and_builds_its_example(folder):
    write_files(package_files(generate(gate(), "gate"), "arduino", folder / "libraries/gate"))
    (folder / "build").mkdir()
    run(
        *("arduino-builder", "-fqbn", "arduino:avr:uno", "-hardware", "/usr/share/arduino/hardware"),
        *("-hardware", "/usr/share/arduino-builder", "-tools", "/usr/bin"),
        *("-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"),  # Debian's avr-g++ lacks it
        *("-libraries", folder / "libraries", "-build-path", folder / "build"),
        folder / "libraries/gate/examples/predict/predict.ino",
    )
    assert (folder / "build/predict.ino.hex").exists()


# For ESP-IDF and Zephyr, only the one command that the package calls is imitated.
WAYS_TO_USE_CMAKE = {
    "plain": "add_subdirectory(gate)\ntarget_link_libraries(app PRIVATE treegen::gate)",
    "esp-idf": "function(idf_component_register keyword folder)\n"
    "target_include_directories(app PRIVATE ${folder})\nendfunction()\nadd_subdirectory(gate)",
    "zephyr": "function(zephyr_include_directories folder)\n"
    "target_include_directories(app PRIVATE ${folder})\nendfunction()\nadd_subdirectory(gate)",
}


@pytest.mark.parametrize("way", WAYS_TO_USE_CMAKE)
def test_cmake_builds_a_program_with_the_package(folder, way):
    write_files(package_files(generate(gate(), "gate"), "cmake", folder / "gate"))
    (folder / "main.c").write_text(MAIN)
    start = "cmake_minimum_required(VERSION 3.16)\nproject(app C)\nadd_executable(app main.c)\n"
    (folder / "CMakeLists.txt").write_text(start + WAYS_TO_USE_CMAKE[way])
    run("cmake", "-B", "build", cwd=folder)
    run("cmake", "--build", "build", cwd=folder)
    assert subprocess.run(folder / "build/app").returncode == 41


def test_cargo_builds_a_program_with_the_crate(folder):
    code = generate(gate(), "gate", "rust")
    write_files(package_files(code, "cargo", folder / "gate"))
    (folder / "Cargo.toml").write_text(
        '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n'
        '[dependencies]\ngate = { path = "gate" }\n'
    )
    (folder / "src").mkdir()
    sample = f"gate::Features {{ {code.names.fields[0]}: 2.0 }}"
    (folder / "src/main.rs").write_text(f'fn main() {{ print!("{{}}", gate::predict(&{sample}).name()) }}')
    assert "#![no_std]" in (folder / "gate/src/lib.rs").read_text()
    assert run("cargo", "run", "--offline", cwd=folder) == HOSTILE


def test_platformio_exports_the_model_again_only_when_it_changes(folder):
    saved, library = folder / "-$model; '温'.json", folder / "lib/gate"
    gate().save(saved)
    export(saved, library, "gate", package="platformio")
    assert str(folder.parent) not in (library / "recipe.json").read_text()
    (folder / "platformio.ini").write_text("[env:native]\nplatform = native\n")
    (folder / "src").mkdir()
    (folder / "src/main.c").write_text(MAIN)
    program = folder / ".pio/build/native/program"

    saved.write_bytes(saved.read_bytes().replace(b"\n", b"\r\n"))
    assert "running treegen" not in run("pio", "run", cwd=folder)
    assert subprocess.run(program).returncode == 41

    gate(limit=3.0).save(saved)
    assert "running treegen" in run("pio", "run", cwd=folder)
    assert subprocess.run(program).returncode == 40
    export(saved, library, "gate", package="platformio", check=True)

    saved.write_text("{")
    failed = subprocess.run(["pio", "run"], cwd=folder, capture_output=True, text=True)
    assert failed.returncode != 0
    assert "header is out of date" in failed.stderr


@pytest.mark.parametrize("kind", PACKAGES)
def test_a_package_can_be_written_again_and_checked(folder, kind):
    def export_gate(limit, check=False):
        return export(gate(limit=limit), folder, "gate", package=kind, check=check)

    with pytest.raises(CheckError, match="is missing"):
        export_gate(2.0, check=True)
    export_gate(2.0)
    for path in folder.rglob("*.*"):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    export_gate(2.0, check=True)

    with pytest.raises(CheckError, match="is out of date"):
        export_gate(3.0, check=True)
    export_gate(3.0)
    export_gate(3.0, check=True)


@pytest.mark.parametrize(
    ("name", "language", "kind"),
    [
        ("../up", "c", "cmake"),
        ("a)\nfile(REMOVE x", "c", "cmake"),
        ('a"\nbuild = "x.rs', "rust", "cargo"),
        ("math", "c", "arduino"),
        ("Arduino", "c", "platformio"),
        ("test", "rust", "cargo"),
        ("gate", "c", "cargo"),
        ("gate", "rust", "arduino"),
    ],
)
def test_a_name_or_language_that_would_break_the_package_is_refused(folder, name, language, kind):
    with pytest.raises(InputError):
        package_files(generate(gate(), name, language), kind, folder)
