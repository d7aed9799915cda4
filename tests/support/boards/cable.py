"""A cable that misbehaves on purpose, between treegen and a board."""

import os
import pty
import select
import threading
import tty
from contextlib import contextmanager


class Pulled(Exception):
    """Raised by a fault to unplug the cable."""


def intact(data):
    return data


@contextmanager
def cable(board_end, to_board=intact, to_host=intact):
    """Yield a port that leads to the descriptor `board_end`. Each fault maps the bytes that pass its way."""
    near, far = pty.openpty()
    tty.setraw(far)
    done = threading.Event()

    def carry():
        ways = {near: (board_end, to_board), board_end: (near, to_host)}
        try:
            while not done.is_set():
                for source in select.select(list(ways), [], [], 0.02)[0]:
                    target, fault = ways[source]
                    os.write(target, fault(os.read(source, 4096)))
        except Pulled:
            pass
        finally:
            os.close(near)

    thread = threading.Thread(target=carry)
    thread.start()
    try:
        yield os.ttyname(far)
    finally:
        done.set()
        thread.join()
        os.close(far)


def at_byte(position, fault):
    """Apply a fault to one byte of the stream."""
    return _within(range(position, position + 1), fault)


def from_byte(position, fault):
    """Apply a fault to every byte from this one on."""
    return _within(range(position, 2**62), fault)


def _within(positions, fault):
    passed = 0

    def apply(data):
        nonlocal passed
        start, passed = passed, passed + len(data)
        pieces = (data[i : i + 1] for i in range(len(data)))
        return b"".join(fault(byte) if at in positions else byte for at, byte in enumerate(pieces, start))

    return apply


def flip(byte):
    return bytes([byte[0] ^ 0x10])


def drop(byte):
    return b""


def pull(byte):
    raise Pulled
