"""Every source, compiled and run, against its own library."""

import pytest

from tests.support.sources import NAMES, ONE_OF_EACH_FAMILY, source
from treegen import convert
from treegen.chips import Target
from treegen.emit import generate
from treegen.layouts import Options
from treegen.targets import LANGUAGES
from treegen.verification import check


def assert_passes(name, languages, target, options):
    case = source(name)
    model = convert(case.estimator, case.data)
    codes = [generate(model, "model", language, options, model.encode(case.data)) for language in languages]
    report = check(codes, [target], case.estimator, case.data).require()
    assert [each.language for each in report.checks] == list(languages)
    assert all(each.data_rows and each.edge_rows for each in report.checks)


@pytest.mark.parametrize("name", NAMES)
def test_on_the_host_in_three_languages(name):
    assert_passes(name, LANGUAGES, "host", Options())


@pytest.mark.parametrize("chip", ["avr", "cortex-m0plus"])
@pytest.mark.parametrize("name", ONE_OF_EACH_FAMILY)
def test_on_simulated_chips(name, chip):
    assert_passes(name, ["c"], chip, Options(chip))


def test_branches_1500_deep_under_clang():
    assert max(convert(source("1500-deep").estimator).trees[0].depths) == 1500
    assert_passes("1500-deep", ["c", "cpp"], Target(compiler="clang"), Options(layout="branches"))
