import json

import pytest

from sumlab.base.errors import UserError
from sumlab.base.files import write_text
from sumlab.cli.commands.data import show_data


def test_summaries_are_shown_only_if_the_input_has_them(tmp_path, capsys):
    write_text(tmp_path / "source/a.txt", "document")
    write_text(tmp_path / "Summary/a.txt", "summary")
    for path in (tmp_path, tmp_path / "source", tmp_path / "source/a.txt"):
        show_data(path, None, None, None)
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [(row["id"], row["summary"]) for row in rows] == [("a", "summary"), ("a", ""), ("1", "")]


def test_a_file_without_examples_is_rejected(tmp_path):
    write_text(tmp_path / "a.csv", "source,summary\n")
    with pytest.raises(UserError, match="holds no examples"):
        show_data(tmp_path / "a.csv", None, None, None)
