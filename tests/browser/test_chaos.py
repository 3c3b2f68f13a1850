"""The pages of `chaos`. Their contrast, width and safety are tested with the other reports'."""


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_verdict_and_the_response_are_on_the_first_screen(visit):
    page = visit("chaos", unfold=False, java_script_enabled=False, viewport={"width": 1280, "height": 720})
    assert page.locator("h1").inner_text().startswith("dip passed")
    assert "Degradation" in page.locator(".facts").inner_text()
    assert middle(page.locator(".chain tbody tr").last)[1] < 720


def test_the_timeline_runs_from_left_to_right(visit):
    lanes = visit("chaos").locator(".moments .lane:not(.axis)").all()
    at = {
        lane.locator(".label").inner_text().split("\n")[0]: middle(lane.locator(".plot path"))[0]
        for lane in lanes
    }
    assert at["Run began"] < at["Fault began"] < at["Fault ended"] < at["Run ended"]
    assert at["Fault began"] < at["recovered"]


def test_the_curve_dips_between_the_start_of_the_fault_and_the_recovery(visit):
    plot = visit("chaos").locator(".measure .curve")
    points = plot.locator(".trace").evaluate("""trace => Array.from({length: 201}, (_, step) => {
      const along = trace.getPointAtLength(trace.getTotalLength() * step / 200);
      const point = along.matrixTransform(trace.getScreenCTM());
      return [point.x, point.y];
    })""")
    x, y = max(points, key=lambda point: point[1])
    assert middle(plot.locator(".m-key"))[0] < x < middle(plot.locator(".m-victim"))[0]
    assert y > points[0][1] + 100


def test_a_history_puts_what_is_getting_worse_first(visit):
    cards = visit("chaos-history").locator("section").all_inner_texts()
    assert ["Getting worse" in card for card in cards] == [True, True, False]
