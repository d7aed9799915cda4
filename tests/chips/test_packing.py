import numpy as np

from tests.support import pump
from treegen import chips
from treegen.emit import generate
from treegen.layouts import Options
from treegen.model import Feature, Leaf, Model, Switch, Tree


def test_odd_nans_keep_their_bits():
    patterns = [0x7F800001, 0xFFFFFFFF, 0xFFC00000]
    rows = np.array([[1, value, 0] for value in (*map(chips.nan_with_bits, patterns), np.nan)])
    packed = chips.pack_rows(generate(pump.classifier()), rows)
    assert packed[packed.dtype.names[1]].view(np.uint32).tolist() == [*patterns, 0x7FC00000]


def test_an_unknown_category_in_an_array_is_passed_as_many_numbers_and_never_as_a_listed_one():
    gear = Feature("gear", "category", (-1, 0, 4), rounding="floor")
    tree = Tree((Switch(0, (0, 1, 1, 1)), Leaf((1.0,)), Leaf((2.0,))))
    code = generate(Model((gear,), (tree,), (0.0,)), options=Options(inputs="array"))
    passed = chips.pack_rows(code, np.zeros((20, 1))).view(np.float32)
    assert len(np.unique(passed)) >= 6
    assert not np.isin(np.floor(passed), gear.categories).any()
