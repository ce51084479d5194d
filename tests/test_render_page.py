"""The page, in a real browser."""

import re
import shutil

import pytest
from test_render import AWKWARD, awkward, crowded, labelled, make_document, storm
from test_render_occurrences import ROOT, SEIZED, STOPPED, phrased, seizure
from test_render_schema import mention, pair, weather

from hf_eventdiff.render import document_html, document_notebook_html, schema_html

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("needs chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML as a file. Any script error, refused resource or further request fails the test."""
    page = browser.new_page(viewport={"width": 1200, "height": 700}, offline=True)
    path, faults = tmp_path / "page.html", []
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))

    def run(content):
        path.write_text(content, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield run
    page.close()
    assert faults == []


def lit(root):
    return tuple(
        "".join(root.locator(f".text .{name}").all_text_contents()) for name in ("cause", "effect", "evidence")
    )


def point_at(page, locator):
    # Playwright takes a level line, whose box has no height, for invisible.
    box = locator.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)


STORM_LIT = ("storm", "flood", "🌧️ The storm caused a flood.")
NOTHING_LIT = ("", "", "")


def test_pointing_lights_the_evidence_and_a_click_keeps_it(visit):
    page = visit(document_html([storm()]))
    arrow, mark = page.locator(".edge").first, page.locator("mark").first
    background = "element => getComputedStyle(element).backgroundColor"
    plain = mark.evaluate(background)
    point_at(page, arrow)
    assert lit(page) == STORM_LIT and mark.evaluate(background) != plain
    page.mouse.move(0, 0)
    assert lit(page) == NOTHING_LIT
    point_at(page, arrow)
    page.mouse.down()
    page.mouse.up()
    page.mouse.move(0, 0)
    assert lit(page) == STORM_LIT
    page.keyboard.press("Escape")
    assert lit(page) == NOTHING_LIT


def test_keyboard(visit):
    page = visit(document_html([storm()]))
    page.locator("input").focus()
    page.keyboard.press("Tab")
    assert lit(page) == STORM_LIT
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")
    assert lit(page) == ("", "", "🌧️ The storm caused a flood.The flood’s mud led to a closure.")
    assert page.locator("mark.related").all_text_contents() == ["flood", "closure"]
    page.locator("input").focus()
    assert lit(page) == STORM_LIT


def test_an_event_lights_its_links(visit):
    page = visit(document_html([storm()]))
    page.locator("mark", has_text="storm").hover()
    assert page.locator("button.lit").all_text_contents() == ["storm → flood 0.91"]


def test_slider_starts_with_every_link_and_hides_weak_ones(visit):
    page = visit(document_html([storm(), labelled()]))
    assert page.locator("output").text_content() == "0.15"
    assert page.locator("button:visible").count() == 4
    page.locator("button", has_text="closure").click()
    page.locator("input").fill("0.91")
    assert page.locator("output").text_content() == "0.91"
    shown = page.locator("button:visible").all_text_contents()
    assert shown == ["storm → flood 0.91", "power cut → stopped", "cut → stopped"]
    displays = page.locator(".edge").evaluate_all("edges => edges.map(edge => getComputedStyle(edge).display)")
    assert [display == "none" for display in displays] == [False, True, False, False]
    assert "(1 hidden)" in page.locator("h2").first.text_content()
    assert lit(page) == NOTHING_LIT


def test_overlapping_events_light_up_in_their_own_document_only(visit):
    page = visit(document_html([labelled(), labelled()]))
    assert page.locator("input").count() == 0
    first, second = page.locator("section").all()
    for button, cause in zip(second.locator("button").all(), ["power cut", "cut"], strict=True):
        button.hover()
        assert (lit(first), lit(second)) == (NOTHING_LIT, (cause, "stopped", "A power cut stopped it."))


def test_far_evidence_is_scrolled_into_view(visit):
    text = "Nothing happened here. " * 800 + "The storm caused a flood."
    page = visit(document_html(make_document(text, ["storm", "flood"], [(0, 1)])))
    page.locator("button").hover()
    pane, mark = page.locator(".text").bounding_box(), page.locator("mark.cause").bounding_box()
    assert pane["y"] < mark["y"] < pane["y"] + pane["height"] <= 700


def test_text_stays_text_and_fits_its_box(visit):
    page = visit(document_html(map(awkward, AWKWARD)))
    shown = list(AWKWARD.values())
    assert page.locator(".text").all_text_contents() == [f"{text} caused harm" for text in shown]
    for selector in ("h2 bdi", "button bdi:first-child", '.node[data-nodes="0"] text'):
        assert page.locator(selector).all_text_contents() == shown
    assert page.locator("script, b").count() == 1
    spare = "node => node.querySelector('rect').getBBox().width - node.querySelector('text').getBBox().width"
    assert min(page.locator(".node").evaluate_all(f"nodes => nodes.map({spare})")) > 0


def test_a_crowded_document_says_what_it_leaves_out(visit):
    page = visit(document_html([crowded(5000)]))
    assert [page.locator(selector).count() for selector in ("mark", ".edge", "button")] == [400, 300, 2000]
    assert "300 strongest of 5,000 links. The list shows the 2,000" in page.locator(".note").text_content()
    undrawn = page.locator("button").first
    undrawn.focus()
    assert list(lit(page)[:2]) == undrawn.locator("bdi").all_text_contents()


def test_notebook_frame_works_and_cannot_reach_the_notebook(visit):
    text = '"></iframe>&lt;b>'
    page = visit('<meta charset="utf-8">' + document_notebook_html([awkward(text)]))
    _, frame = page.frames
    frame.locator("button").focus()
    assert lit(frame) == (text, "harm", f"{text} caused harm")
    assert (
        frame.evaluate("() => { try { return parent.document.title } catch (e) { return e.name } }") == "SecurityError"
    )


def test_a_link_lights_its_own_mentions_and_a_box_lights_them_all(visit):
    page = visit(document_html(seizure()))
    assert page.locator("button").all_text_contents() == [
        f"{ROOT} → {SEIZED} 0.70 implied",
        f"{SEIZED} → {STOPPED} 0.90",
    ]
    assert page.locator(".key").all_text_contents() == ["root cause", "stated", "implied"]
    assert page.locator("mark[data-root]").get_attribute("title") == "missed lubrication, root cause"
    page.locator("button").last.hover()
    assert lit(page) == ("The jam", STOPPED, "The jam stopped the line.")
    page.locator(".node", has_text=SEIZED).hover()
    assert page.locator("mark.related").all_text_contents() == [SEIZED, "The jam"]
    assert visit(document_html(storm())).locator(".key").count() == 0


def test_the_slider_keeps_a_link_whose_shown_score_is_its_value(visit):
    page = visit(document_html(make_document("a b c", "abc", [(0, 1, 0.566), (1, 2, 0.564)])))
    page.locator("input").fill("0.57")
    assert page.locator("button:visible").all_text_contents() == ["a → b 0.57"]


@pytest.mark.parametrize("links", [[(n, n + 1) for n in range(14)], [(n, n + 3) for n in range(12)] + [(0, 4)]])
def test_a_long_chain_fits_its_pane_at_a_legible_size(visit, links):
    words = [f"a-rather-long-event-{n:02}" for n in range(15)]
    page = visit(document_html(make_document(" ".join(words), words, links)))
    assert page.locator(".picture").evaluate("pane => pane.scrollWidth <= pane.clientWidth")
    assert page.locator("svg").evaluate("svg => svg.clientWidth / svg.width.baseVal.value") > 0.7


def test_a_picture_that_had_to_shrink_can_be_seen_at_full_size(visit):
    words = [f"e{n:03}" for n in range(130)]
    page = visit(document_html(make_document(" ".join(words), words, [(n, n + 1) for n in range(129)])))
    is_whole = "pane => pane.scrollWidth <= pane.clientWidth"
    assert page.locator(".picture").evaluate(is_whole)
    page.get_by_label("Full size").check()
    assert not page.locator(".picture").evaluate(is_whole)


def luminance(color):
    channels = [int(value) / 255 for value in re.findall(r"\d+", color)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_lit_and_faded_boxes_can_be_read(visit, scheme):
    page = visit(document_html(seizure()))
    page.emulate_media(color_scheme=scheme)
    page.locator("input").fill("1")
    page.locator(".node").first.hover()
    styles = """texts => texts.map(text => [
        getComputedStyle(text).fill,
        getComputedStyle(text.parentNode.querySelector("rect")).fill,
        getComputedStyle(text.parentNode).opacity,
    ])"""
    found = page.locator(".node.unlinked text").evaluate_all(styles)
    assert len(found) == 5
    for ink, paper, opacity in found:
        darker, lighter = sorted(map(luminance, (ink, paper)))
        assert opacity == "1" and (lighter + 0.05) / (darker + 0.05) >= 4.5


def test_many_documents_have_an_index_and_a_search_even_in_a_notebook(visit):
    markup = '"><b>x</b>'
    odd = phrased(f"{markup} fell", [(markup, "x", markup)], [], root=0, id=markup)
    page = visit('<meta charset="utf-8">' + document_notebook_html([odd, *[storm()] * 4, seizure(), storm()]))
    _, frame = page.frames
    assert frame.locator("nav a").first.text_content() == f"{markup} 0 links, root cause: {markup}"
    assert frame.locator("b").count() == 0
    frame.locator("summary").click()
    frame.locator("nav a", has_text=ROOT).click()
    assert 0 < frame.locator("#document-6").bounding_box()["y"] < 200
    for query, names in [("LUBRICATED seizure", ["r1"]), ("flood shaft", []), ("report-1 mud", ["report-1"] * 5)]:
        frame.get_by_label("Search").fill(query)
        assert frame.locator("h2 bdi:visible").all_text_contents() == names
        assert frame.locator("nav a:not([hidden]) > bdi").all_text_contents() == names
        assert frame.locator("summary").text_content().strip() == f"{len(names)} of 7 documents"


def sources(page, selector):
    return page.locator(f".sources {selector}").filter(visible=True).all_text_contents()


def test_a_click_on_a_schema_shows_the_sources(visit):
    page = visit(schema_html(weather()))
    assert sources(page, "figure") == []
    page.locator(".node", has_text="storm").click()
    assert sources(page, "figcaption") == ["a.txt", "b.txt"] and sources(page, "mark") == ["storm", "gale"]
    assert sources(page, ".note") == ["Support 0.75: in 3 of 4 graphs.", "Words: storm, gale"]
    point_at(page, page.locator(".edge").first)
    page.mouse.down()
    page.mouse.up()
    # Selecting a quotation must not close it.
    page.locator("blockquote:visible").first.click()
    assert sources(page, "blockquote") == ["🌧️ The storm caused a flood.", "A gale blew. ... It rose."]
    assert (sources(page, ".cause"), sources(page, ".effect")) == (["storm", "gale"], ["flood", "rose"])
    page.keyboard.press("Escape")
    assert sources(page, "figure") == []


def test_a_schema_by_keyboard_and_slider(visit):
    page = visit(schema_html(weather()))
    page.locator("input").focus()
    for title in ["storm → flood", "flood → closure", "storm"]:
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        assert sources(page, "h3") == [title]
    assert page.locator(".unlinked, .weak").count() == 0
    page.locator("button", has_text="closure").click()
    page.locator("input").fill("0.75")
    assert page.locator(".node.unlinked text").first.text_content() == "closure"
    assert [page.locator(selector).count() for selector in (".node.unlinked", ".edge.weak", "h3:visible")] == [1, 2, 0]


def test_a_schemas_text_stays_text(visit):
    text = '"></script><b>&lt;.\x1b'
    page = visit(schema_html(pair(text)))
    found = page.locator("h2 bdi, article bdi, figure mark").all_text_contents()
    assert [item for item in found if item != "harm"] == [text.replace("\x1b", "\ufffd")] * 8
    assert page.locator("script, b").count() == 1


def test_a_schemas_sources_are_bounded_and_every_document_has_a_turn(visit):
    schema = weather()
    many = [mention("long.txt", "storm", "A storm came.")] * 5000 + [mention("last.txt", "gale", "A gale blew.")]
    schema.nodes["s"]["evidence"] = many
    page = visit(schema_html(schema))
    page.locator(".node", has_text="storm").click()
    assert sources(page, "figcaption") == ["long.txt", "last.txt", *["long.txt"] * 48]
    assert "50 of 5,001 sources" in sources(page, ".note")[-1]
    schema.add_nodes_from(range(100), type="storm", evidence=many[:60])
    assert 2500 < schema_html(schema).count("<figure>") <= 3000
