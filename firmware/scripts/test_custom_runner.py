"""Tells `pio test` how to read the verdict of a parity suite."""

import re

from platformio.public import TestCase, TestRunnerBase, TestStatus

VERDICT = re.compile(r"parity (PASS|FAIL): (.*)")


class CustomTestRunner(TestRunnerBase):
    def on_testing_data_output(self, data):
        if not data:  # PlatformIO would go on reading a silent port for ever
            self.finish(TestStatus.ERRORED, "The board sent no verdict.")
        super().on_testing_data_output(data)

    def on_testing_line_output(self, line):
        if verdict := VERDICT.search(line):
            self.finish(TestStatus.PASSED if verdict[1] == "PASS" else TestStatus.FAILED, verdict[2])

    def finish(self, status, message):
        if not self.test_suite.is_finished():
            print(message)
            self.test_suite.add_case(TestCase(name="parity", status=status, message=message))
            self.test_suite.on_finish()
