def test_the_results_page_shows_the_result_files(script):
    page = script("results_page")
    assert page.filled_page() == page.PAGE.read_text("utf-8"), "run python recipes/results_page.py"
