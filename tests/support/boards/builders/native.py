"""Stands in for PlatformIO's native platform, with the system's GCC."""

from SCons.Script import Default, DefaultEnvironment

env = DefaultEnvironment()
env.Replace(CC="gcc", CXX="g++")
Default(env.BuildProgram())
