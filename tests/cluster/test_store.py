"""Backing up, restoring and replaying what a real controller has stored."""

import json
import shutil

from controller_process import Agent, Controller, fault


def test_a_backup_of_a_running_controller_restores_and_replays(tmp_path):
    backup = tmp_path / "backup.db"
    with Controller(tmp_path / "first") as controller:
        with Agent(controller, "n1") as agent:
            controller.wait_for_phase("n1", "healthy")
            agent.change(faults=[fault()])
            controller.wait_for_phase("n1", "quarantined")
        controller.backstay("controller", "backup", "--state", controller.state, "--out", backup)
        second = controller.backstay("controller", "--state", controller.state, check=False)
        assert second.returncode == 2
        assert "another controller" in second.stderr

        replays = [
            json.loads(controller.backstay("controller", "replay", "--state", path, "--json").stdout)
            for path in (controller.state, backup)
        ]
        assert replays[0] == replays[1]
        assert [policy["taken_out"] for policy in replays[0]["policies"]] == [0, 1]

    (tmp_path / "restored").mkdir()
    shutil.copy(backup, tmp_path / "restored/controller.db")
    with Controller(tmp_path / "second", state=tmp_path / "restored") as controller:
        assert controller.node("n1")["phase"] == "quarantined"
