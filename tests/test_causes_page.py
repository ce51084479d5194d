"""The page of causes, in a real browser."""

import numpy as np
from test_render_page import browser, visit  # noqa: F401
from toy_incidents import incident, workshop

from hf_eventdiff.analysis.causes import find_causes
from hf_eventdiff.render import causes_html


def by_topic(texts):
    return np.array([[float("oil" in text), float("oil" not in text)] for text in texts])


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def test_a_click_lists_the_reports_and_search_and_groups_recount(visit):  # noqa: F811
    hostile = "</script><img src=x onerror=alert(1)><!--"
    reports = [*workshop(), incident(hostile, f"{hostile} [*oil|oil leak] [*fire|fire]", site=hostile)]
    page = visit(causes_html(find_causes(reports, by="site", embedder=by_topic)))
    assert texts(page, ".chart .count") == ["4 of 6", "1 of 6"]
    assert texts(page, "article .note") == ["The report gives no cause."]
    page.get_by_role("button", name="oil leak").click()
    assert texts(page, "article h3 bdi") == ["a", "b", "c", hostile]
    assert texts(page, "mark.cause") == ["Oil leaked", "An oil leak", "Leaking oil", "oil"]
    assert texts(page, ".split .count") == ["1 of 1", "2 of 2", "1 of 3"]
    page.get_by_label("Search").fill("COOK")
    assert (texts(page, ".chart .count"), texts(page, "article h3 bdi")) == (["1 of 2", "1 of 2"], ["a"])
    page.locator("select").select_option("South")
    assert (texts(page, ".chart .count"), texts(page, "article h3 bdi")) == (["1 of 1"], ["d"])


def test_the_least_sure_reports_can_come_first(visit):  # noqa: F811
    a, b, c, d, e = workshop()
    reports = [e, a | {"root_score": 0.9}, b | {"root_score": 0.0, "relations": []}, c, d | {"root_score": 0.5}]
    page = visit(causes_html(find_causes(reports, embedder=by_topic)))
    page.get_by_label("Least sure first").check()
    assert texts(page, "article h3 bdi") == ["b", "d", "a", "e", "c"]
    assert texts(page, "article .confidence") == ["confidence 0.00", "confidence 0.50", "confidence 0.90"]
    assert texts(page, "article li div") == ["No effect of the root cause was found."]
    page.get_by_role("button", name="oil leak").click()
    assert texts(page, "article h3 bdi") == ["b", "a", "c"]


def test_of_five_thousand_reports_only_some_are_drawn_at_a_time(visit):  # noqa: F811
    result = find_causes(workshop()[:1], embedder=by_topic)
    (report,), (cause,) = result["reports"], result["causes"]
    result["reports"] = [report | {"id": f"report-{n}"} for n in range(5000)]
    cause["evidence"] = [cause["evidence"][0] | {"report": n} for n in range(5000)]
    page = visit(causes_html(result))
    page.get_by_role("button", name="5,000 of 5,000").click()
    page.get_by_role("button", name="Show more (4,960 left)").click()
    assert page.locator("article").count() == 80
    page.get_by_label("Search").fill("report-4999")
    assert texts(page, "article h3 bdi") == ["report-4999"]


def test_urdu_runs_from_right_to_left_even_after_a_latin_word(visit):  # noqa: F811
    urdu = incident("ur", "[CNC مشین *خراب ہوئی|machine failure] اور [کام *رک گیا|work stoppage]۔")
    page = visit(causes_html(find_causes([urdu, workshop()[1]], embedder=by_topic)))
    first, second, english, next_english = (mark.bounding_box()["x"] for mark in page.locator("mark").all())
    assert first > second and english < next_english
