import runpy
from pathlib import Path


def test_the_results_page_shows_the_result_files():
    script = runpy.run_path(str(Path(__file__).parents[1] / "recipes/results_page.py"))
    assert script["filled_page"]() == script["PAGE"].read_text("utf-8"), "run python recipes/results_page.py"
