"""Which markers of injected faults a launcher finds."""

import os

from backstay._run.markers import recent_markers


def test_a_shared_home_shows_only_this_nodes_markers_and_a_job_carries_its_own(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("BACKSTAY_CHAOS_STATE", raising=False)
    monkeypatch.setenv("BACKSTAY_CHAOS_MARKER", "carried")
    for host, text in ((os.uname().nodename, "ours"), ("another-node", "theirs")):
        folder = tmp_path / ".local/state/backstay/chaos" / host / "markers"
        folder.mkdir(parents=True)
        (folder / "a.json").write_text(text)
    found = recent_markers().splitlines()
    assert found[-2:] == ["ours", "carried"]
    assert "theirs" not in found
