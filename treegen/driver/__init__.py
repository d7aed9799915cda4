"""The jobs that users ask for, a module each. `treegen.api` and `treegen.cli` both call them.

Nothing is imported here, so that `treegen --help` can read `arguments` at once.
"""
