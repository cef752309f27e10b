import runpy
from pathlib import Path

import pytest

GENERATOR = runpy.run_path(str(Path(__file__).parents[2] / "docs" / "generate.py"))


@pytest.mark.parametrize("page", GENERATOR["PAGES"], ids=lambda page: page.name)
def test_a_game_pages_tables_match_the_code(page):
    text = page.read_text(encoding="utf-8")
    assert "<!-- table: " in text
    assert text == GENERATOR["up_to_date"](page), "run `make docs`"
