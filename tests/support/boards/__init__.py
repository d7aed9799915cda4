"""Flashing with no board and no network: the real PlatformIO and uploaders, aimed at simulators."""

from tests.support.boards.platforms import offline_platformio
from tests.support.boards.simulators import feed_signal, simulated

__all__ = ["feed_signal", "offline_platformio", "simulated"]
