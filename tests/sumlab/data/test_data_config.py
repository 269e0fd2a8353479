import pytest
from pydantic import ValidationError

from sumlab.data.config import DataConfig


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"corpus": "xsum", "train": "a.csv"}, "data.corpus and data.train conflict"),
        ({"corpus": "xsum", "test": 0.2}, "data.corpus and data.test conflict"),
        ({"hub": "a/b", "path": "c"}, "data.hub and data.path conflict"),
        ({"train": "a.csv", "subset": "x"}, "needs data.hub"),
        ({"train": "a.csv", "test": 500}, "between 0 and 1, not 500"),
        ({"train": "a.csv", "summary": []}, "at least 1"),
        ({"train": "a.csv", "test": "0.2"}, "unquoted number"),
        ({"train": "a.csv", "test": "10%"}, "unquoted number"),
        ({"corpus": "xsun"}, "xsum"),
        ({"limit": {"test": 0}}, "greater than or equal to 1"),
    ],
)
def test_invalid_values_are_rejected(keys, message):
    with pytest.raises(ValidationError, match=message):
        DataConfig(**keys)
