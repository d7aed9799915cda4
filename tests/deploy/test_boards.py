import pytest

from treegen import InputError
from treegen.deploy import KNOWN_BOARDS, find_board, platformio
from treegen.deploy.platformio import BuildLog, Use, read_sizes


def listing(monkeypatch, **fields):
    entry = {
        "id": "mine",
        "name": "Mine",
        "platform": "custom",
        "mcu": "X",
        "rom": 1,
        "ram": 1,
        "fcpu": 8_000_000,
        "frameworks": None,
    }
    monkeypatch.setattr(platformio, "list_boards", lambda installed: [entry | fields])


def test_known_boards_need_no_platformio(monkeypatch):
    monkeypatch.delattr(platformio, "list_boards")
    assert [find_board(board.id) for board in KNOWN_BOARDS] == list(KNOWN_BOARDS)


def test_any_other_board_is_asked_of_platformio():
    board = find_board("netduino2plus")
    assert (board.platform, board.chip, board.flash, board.ram) == ("ststm32", "cortex-m4f", 1048576, 131072)


def test_a_mistyped_id_is_refused_soon_when_the_registry_is_out_of_reach(monkeypatch):
    monkeypatch.setattr(platformio, "LISTING_SECONDS", 2)
    with pytest.raises(InputError, match="Did you mean uno"):
        find_board("unno")


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("UNO", "uno"),
        ("nano", "nanoatmega328, nanoatmega328new, nano33ble"),
        ("mega2560", "megaatmega2560"),
        ("micro:bit", "bbcmicrobit, bbcmicrobit_v2"),
        ("esp32c3", "esp32-c3-devkitm-1"),
        ("blue pill", "bluepill_f103c8"),
        ("mien", "mine"),
    ],
)
def test_a_mistyped_id_gets_suggestions(monkeypatch, typed, offered):
    listing(monkeypatch)
    with pytest.raises(InputError, match=f"Did you mean {offered}"):
        find_board(typed)


@pytest.mark.parametrize(
    ("part", "chip"),
    [
        ("ATMEGA32U4", "avr"),
        ("ESP32S3", "xtensa"),
        ("ESP32C6", "rv32imac"),
        ("SAMD21G18A", "cortex-m0plus"),
        ("STM32L053R8T6", "cortex-m0plus"),
        ("AT91SAM3X8E", "cortex-m3"),
        ("STM32F411CEU6", "cortex-m4f"),
        ("NRF52810", "generic"),
        ("MSP430G2553", "generic"),
    ],
)
def test_the_chip_follows_from_the_part_number(monkeypatch, part, chip):
    listing(monkeypatch, mcu=part)
    assert find_board("mine").chip == chip


@pytest.mark.parametrize(
    "fields", [{"id": "../up"}, {"id": "a]\nextra_scripts = x.py"}, {"platform": "a\nupload_command = x"}]
)
def test_a_listed_board_cannot_write_its_own_lines_into_platformio_ini(monkeypatch, fields):
    listing(monkeypatch, **fields)
    with pytest.raises(InputError, match="Found no board"):
        find_board(fields.get("id", "mine"))


def test_teensys_own_size_report_is_read():
    log = (
        "teensy_size:   FLASH: code:9000, data:3000, headers:8000   free for files:2011616\n"
        "teensy_size:    RAM1: variables:3500, code:7200, padding:25568   free for local variables:488020\n"
    )
    assert read_sizes(log) == (Use(20000, 2031616), Use(36268, 524288))


@pytest.mark.parametrize(
    ("log", "memory"),
    [
        ("ld: firmware.elf section `.text' will not fit in region `FLASH'", "flash"),
        ("ld: firmware.elf section `.bss' will not fit in region `RAM'", "ram"),
        ("ld: address 0x800a00 of firmware.elf section `.bss' is not within region `data'", "ram"),
        ("main.cpp:1: error: expected ';'", None),
    ],
)
def test_a_linker_that_runs_out_of_memory_is_understood(log, memory):
    assert BuildLog(False, log, None, None).overflow == memory


def test_with_no_network_the_registry_is_not_waited_for(monkeypatch):
    def no_name_server(*_):
        raise OSError

    monkeypatch.setattr(platformio, "getproxies", dict)
    monkeypatch.setattr(platformio.socket, "getaddrinfo", no_name_server)
    monkeypatch.delattr(platformio, "_pio")
    assert platformio.list_boards(installed=False) == []
