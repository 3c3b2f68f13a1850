"""The page can be read: in either scheme, by keyboard, on a phone and on paper."""

import subprocess

import pytest

# What falls short of WCAG's contrast: 4.5 for text and 3 for the marks of a chart.
FAINT_THINGS = """() => {
  const channels = colour => colour.match(/[\\d.]+/g).map(Number);
  const linear = value => value <= 10 ? value / 255 / 12.92 : ((value / 255 + 0.055) / 1.055) ** 2.4;
  const light = colour => [0.2126, 0.7152, 0.0722].reduce(
      (sum, weight, i) => sum + weight * linear(channels(colour)[i]), 0.05);
  const contrast = (a, b) => Math.max(light(a) / light(b), light(b) / light(a));
  const isClear = colour => colour == 'none' || channels(colour)[3] === 0;
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return isClear(colour) ? behind(element.parentElement) : colour;
  };
  const faint = new Set();
  for (const element of document.querySelectorAll('body :not(title)')) {
    const isMark = element.matches('[class^=m-]');
    if (!isMark && ![...element.childNodes].some(node => node.nodeType == Node.TEXT_NODE)) continue;
    const style = getComputedStyle(element);
    const inks = element instanceof SVGElement ? [style.fill, style.stroke] : [style.color];
    const best = Math.max(...inks.filter(ink => !isClear(ink)).map(ink => contrast(ink, behind(element))));
    if (best < (isMark ? 3 : 4.5)) faint.add(`${element.tagName}.${element.classList}: ${best.toFixed(2)}`);
  }
  return [...faint];
}"""


def test_contrast_holds_in_both_schemes(visit, name):
    page = visit(name)
    backgrounds = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert page.evaluate(FAINT_THINGS) == [], scheme
    assert len(backgrounds) == 2


def test_each_state_of_a_host_has_its_own_shape(visit):
    shapes = (
        visit("large")
        .locator("#fleet .legend path")
        .evaluate_all("paths => paths.map(path => path.getAttribute('d'))")
    )
    assert len(set(shapes)) == len(shapes) >= 4


def test_nothing_scrolls_sideways(visit, name):
    page = visit(name)
    for width in (320, 720, 1400):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("name", ["storm", "several"])
def test_tab_visits_every_control_in_order_and_shows_it(visit, name):
    page = visit(name, unfold=False)
    controls = page.locator("a:visible, summary:visible").all()
    assert len(controls) >= 5
    for control in controls:
        page.keyboard.press("Tab")
        assert control.evaluate("control => control == document.activeElement")
        assert control.evaluate("control => getComputedStyle(control).outlineStyle") == "solid"
    page.keyboard.press("Enter")
    assert page.locator("details[open]").count() == 1


def test_links_and_pictures_are_named(visit, name):
    page = visit(name)
    for target in page.locator("a").evaluate_all("links => links.map(link => link.hash)"):
        assert page.locator(target).count() == 1
    assert page.locator("h1").count() == 1
    assert page.locator(":not(svg) > svg:not([aria-hidden], [role=img][aria-label])").count() == 0


@pytest.mark.parametrize(("name", "most_pages"), [("large", 8), ("one-host", 2), ("several", 6)])
def test_print_is_light_short_and_unfolded(visit, name, most_pages):
    page = visit(name, unfold=False, color_scheme="dark")
    page.emulate_media(media="print")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(255, 255, 255)"
    text = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=page.pdf(format="A4"), capture_output=True, check=True
    ).stdout.decode()
    pages = text.split("\f")[:-1]
    assert len(pages) <= most_pages
    assert page.locator("h1").inner_text() in pages[0]
    for place in page.locator(".place").all_text_contents():
        assert place in "".join(text.split())
