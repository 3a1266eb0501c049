import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from terpy.data.archive import Archive, read_archive
from terpy.errors import DataError
from terpy.rules import RuleSet

FIRST_VERSION = Path(__file__).parents[1] / "fixtures" / "rules-v1.safetensors"
PLANTS = pd.DataFrame({"Colour": ["RED", "red", "mauve", None], "height": [9, 1, 9, None]})


@pytest.fixture
def rules():
    return RuleSet.from_archive(read_archive(FIRST_VERSION))


def test_the_first_format_still_opens(rules):
    assert rules.predict(PLANTS) == ["rose", "weed", "weed", "weed"]


def test_saving_loses_nothing(rules, tmp_path):
    rules.save(tmp_path / "again")
    assert RuleSet.from_archive(read_archive(tmp_path / "again")) == rules


def test_predicting_needs_neither_torch_nor_scikit_learn():
    script = f"""
import pathlib, sys
sys.modules["torch"] = sys.modules["sklearn"] = None
import pandas, terpy.data.archive as archive, terpy.errors, terpy.rules
rules = terpy.rules.RuleSet.from_archive(archive.read_archive(pathlib.Path(sys.argv[1])))
print(rules.predict(pandas.DataFrame({PLANTS[:1].to_dict("list")})))
try:
    import terpy.sklearn
except terpy.errors.MissingExtraError as error:
    print(error)
"""
    output = subprocess.check_output([sys.executable, "-c", script, FIRST_VERSION], text=True)
    assert output.startswith("['rose']\nthis needs the 'sklearn' extra")


@pytest.mark.parametrize(
    ("old", "new"), [('">"', '"~"'), ('"label": 0', '"label": 7'), ("rules", "x"), ("{", "")]
)
def test_wrong_contents_are_refused(old, new):
    saved = read_archive(FIRST_VERSION).fields["rule_set"]
    with pytest.raises(DataError, match="damaged"):
        RuleSet.from_archive(Archive("rules", {}, {"rule_set": saved.replace(old, new)}))


def test_a_table_that_does_not_suit_the_rules(rules):
    with pytest.raises(DataError, match="no column is named 'height'"):
        rules.predict(PLANTS[["Colour"]])
    with pytest.raises(DataError, match="'tall' in column 'height' is not a number"):
        rules.predict(PLANTS.assign(height="tall"))


def test_saved_sets_and_weights_open():
    rules = RuleSet.from_archive(read_archive(FIRST_VERSION.with_name("rules-sets-v2.safetensors")))
    assert str(rules.rules[0].conditions[0]) == 'code not in {a, "b, c", missing}'
    table = pd.DataFrame({"code": ["A", "b, c", None, "d", "new"]})
    assert rules.predict(table) == ["yes"] * 3 + ["no"] * 2
    assert rules.rules[1].weights[1] == pytest.approx(rules.rules[0].weights[0] * 3 * 3 / 5)
