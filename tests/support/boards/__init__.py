"""Flashing with no board and no network: the real PlatformIO and uploaders, aimed at simulators."""

from tests.support.boards.platforms import offline_platformio
from tests.support.boards.simulators import simulated

__all__ = ["offline_platformio", "simulated"]
