import re


def test_the_verdict_is_on_the_first_screen_with_scripts_off(visit):
    page = visit("large", unfold=False, java_script_enabled=False, viewport={"width": 1280, "height": 720})
    assert page.locator("h1").inner_text() == "Hardware fault: PCIe on 375 hosts"
    action = page.locator("#verdict .action").bounding_box()
    assert action["y"] + action["height"] < 720


def test_the_map_has_a_mark_for_each_of_6000_hosts(visit, report):
    cells = visit("large").locator("#fleet .cells")
    assert cells.locator("path").count() == 6000
    assert cells.locator(".m-failed, .m-silent, .m-key").count() == 375
    assert cells.locator(".m-risk").count() == 1125
    assert cells.locator(".stands-out .m-key").count() == 1
    assert cells.bounding_box()["height"] < 1500
    assert report("large").stat().st_size < 1_000_000


def test_the_bars_of_a_lane_add_up_to_its_hosts(visit):
    lane = visit("large").locator(".lane", has_text="cpu.ierr")
    hosts = int(re.search(r"(\d+) hosts", lane.locator(".label").inner_text())[1])
    assert sum(int(title.split()[0]) for title in lane.locator("rect title").all_text_contents()) == hosts


def test_the_survivor_and_the_cause_are_set_apart(visit):
    page = visit("storm")
    assert page.locator("#signatures .apart .chapter").all_inner_texts() == ["pcie.fatal"]
    assert page.locator("#signatures .chapter").count() == 1
    assert "50/50" in page.locator("#rates .suspect").inner_text()
    assert re.fullmatch(r"gpu-r\d+-n\d/syslog:\d+", page.locator("#evidence .place").first.inner_text())
    assert "Clock adjustments" in page.locator("#notes").inner_text()


def test_sections_with_nothing_to_show_are_left_out(visit):
    assert visit("one-host").locator("h2").all_inner_texts() == ["Timeline", "Signatures", "Evidence"]
    assert visit("quiet").locator("h1").inner_text() == "No incident found"


def test_a_job_shows_its_cause_before_its_victims(visit):
    page = visit("job")
    cause, victims = page.locator("#job .link").all_inner_texts()
    assert "godwit-02, rank 3" in cause and "godwit-01" not in cause
    assert "2 victim ranks" in victims
    kinds = page.locator("#evidence .kind").all_text_contents()
    assert (kinds[0], kinds[-1]) == ("fault", "victim")
