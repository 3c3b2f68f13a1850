"""The page of `plan`. Its contrast, width and safety are tested with the other reports'."""

import math

import pytest


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_answers_are_on_the_first_screen_with_scripts_off(visit):
    page = visit("plan", unfold=False, java_script_enabled=False, viewport={"width": 1280, "height": 720})
    assert page.locator("h1").inner_text() == "A plan for 512 nodes (4,096 GPUs) for 30d"
    answers = page.locator("header .answers").bounding_box()
    assert answers["y"] + answers["height"] < 720


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize("chart", ["interval", "spares"])
def test_the_best_is_marked_at_the_top_of_its_curve(visit, chart, width):
    plot = visit("plan", viewport={"width": width, "height": 800}).locator(f"#{chart} .curve")
    points = plot.locator(".trace").evaluate("""trace => Array.from({length: 1001}, (_, step) => {
      const along = trace.getPointAtLength(trace.getTotalLength() * step / 1000);
      const point = along.matrixTransform(trace.getScreenCTM());
      return [point.x, point.y];
    })""")
    best = middle(plot.locator(".m-key"))
    assert min(math.dist(best, point) for point in points) < 2
    assert best[1] == pytest.approx(min(y for _, y in points), abs=0.5)


def test_each_tier_has_its_median_within_its_range(visit):
    lanes = visit("plan").locator("#tiers .lane:not(.axis)").all()
    assert len(lanes) == 6
    for lane in lanes:
        bar = lane.locator(".span").bounding_box()
        assert bar["x"] < middle(lane.locator(".m-key"))[0] < bar["x"] + bar["width"]
