import os
import pty

import pytest
from serial.tools.list_ports_common import ListPortInfo

from treegen import InputError
from treegen.deploy import find_board
from treegen.deploy.ports import choose_port, open_port, port_after_upload

ARDUINO, CH340, MBED, PICO, MODEM = 0x2341, 0x1A86, 0x0D28, 0x2E8A, 0x1199


def usb(device, vendor, socket=None, serial_number=None):
    port = ListPortInfo(device, skip_link_detection=True)
    port.vid, port.location, port.serial_number = vendor, socket, serial_number
    return port


def test_the_one_port_that_could_be_the_board_is_chosen():
    assert choose_port(find_board("uno"), None, [usb("COM1", MODEM), usb("COM2", CH340)]) == "COM2"


def test_no_guess_is_made_between_a_genuine_board_and_a_possible_clone():
    both = [usb("COM1", ARDUINO), usb("COM2", CH340)]
    with pytest.raises(InputError, match=r"Several ports.*COM1.*COM2.*`port`"):
        choose_port(find_board("uno"), None, both)
    assert choose_port(find_board("uno"), "COM2", both) == "COM2"


def test_a_port_of_another_make_is_named_but_not_chosen():
    with pytest.raises(InputError, match=r"no serial port.*Plug it in.*If it is COM1"):
        choose_port(find_board("uno"), None, [usb("COM1", PICO)])


def test_a_port_does_not_settle_it_where_the_uploader_ignores_ports():
    with pytest.raises(InputError, match="might overwrite COM2"):
        choose_port(find_board("bbcmicrobit"), "COM1", [usb("COM1", MBED, "1-1"), usb("COM2", MBED, "1-2")])


def test_two_ports_of_one_probe_are_one_board():
    ports = [usb("COM1", MBED, "1-1:1.0"), usb("COM2", MBED, "1-1:1.2")]
    assert choose_port(find_board("bbcmicrobit"), "COM1", ports) == "COM1"


def test_a_new_pico_is_flashed_without_a_port_and_found_afterwards():
    pico, other = find_board("pico"), usb("COM1", ARDUINO)
    assert choose_port(pico, None, [other]) is None
    assert port_after_upload(pico, None, [other], [other]) is None
    assert port_after_upload(pico, None, [other], [other, usb("COM7", PICO)]) == "COM7"


@pytest.mark.parametrize(
    ("now", "found"),
    [
        ([usb("COM1", ARDUINO, "1-1"), usb("COM2", ARDUINO, "1-2")], "COM1"),
        ([usb("COM2", ARDUINO, "1-2")], None),
        ([usb("COM2", ARDUINO, "1-2"), usb("COM3", ARDUINO, "1-1:1.0"), usb("COM4", CH340, "1-4")], "COM3"),
        ([usb("COM1", ARDUINO, "1-2"), usb("COM2", ARDUINO, "1-1")], "COM2"),
        ([usb("COM2", ARDUINO), usb("COM3", ARDUINO)], "COM3"),
        ([usb("COM3", ARDUINO), usb("COM4", ARDUINO)], None),
    ],
    ids=["same", "away", "renamed", "swapped", "only newcomer", "two newcomers"],
)
def test_a_board_is_followed_through_an_upload(now, found):
    before = [usb("COM1", ARDUINO, "1-1"), usb("COM2", ARDUINO, "1-2")]
    assert port_after_upload(find_board("nano33ble"), "COM1", before, now) == found


def test_a_busy_port_is_reported():
    near, far = pty.openpty()
    with open_port(os.ttyname(far)), pytest.raises(InputError, match="busy: close the serial monitor"):
        open_port(os.ttyname(far))
    os.close(near), os.close(far)


def test_what_is_not_a_port_is_reported(tmp_path):
    with pytest.raises(InputError, match="no such port"):
        open_port(str(tmp_path / "tty"))
    (tmp_path / "tty").touch()
    with pytest.raises(InputError, match="does not work as a serial port"):
        open_port(str(tmp_path / "tty"))
