"""The experiment that strikes both jobs: a GPU of the second rank's node falls off the bus."""

import json

from drill_site import PROMETHEUS

GPU = "0000:9a:00"
ALERT = "BackstayNodeFailed"
# For a machine that is busy with other work.
WITHIN = "240s"


def experiment(site, job, node):
    steps_made = ["grep", "-c", "^step ", str(job.out)]
    checks = {
        "detected": {"promql": f'backstay_node_status{{instance="{node}:9477"}} == 3'},
        "alerted": {"alert": ALERT, "where": {"instance": f"{node}:9477"}},
        "scheduled": {"slurm_node": node, "state": "drain", "matches": "Xid 79"},
        "recovered": {},
    }
    fault = {"kind": "workload.kernel-line", "xid": 79, "gpu": GPU, "kill": True, "duration": "1s"}
    fault |= {"node": node, "via": "slurm", "workload": {"slurm_job": job.id, "rank": 1}}
    safety = {"blast_radius": {"nodes": 1, "processes": 1, "gpus": 0}, "max_duration": "1m"}
    return {
        "name": "gpu-off-the-bus",
        "prometheus": {"url": PROMETHEUS, "scrape_interval": "1s"},
        "steady_state": {"command": steps_made, "rate": True, "at_least": 1, "hold": "3s"},
        "fault": fault | {"log": str(site.agents[node].kernel_log)},
        "expect": [{"link": link, "within": WITHIN, **check} for link, check in checks.items()],
        "safety": safety | {"max_temperature": "none", "max_power": "none", "abort": []},
        "placement": "unchanged",
    }


def strike(site, job, node):
    """Returns the report of `chaos run`, once the job has recovered or a deadline has passed."""
    file = site.sandbox.write("experiment.yaml", json.dumps(experiment(site, job, node), indent=2))
    done = site.sandbox.run("backstay", "chaos", "run", file, "--json", check=False, timeout=600)
    site.sandbox.write("log/chaos", done.stderr)
    site.sandbox.write("chaos.json", done.stdout)
    assert done.stdout, f"chaos run gave no report: {done.stderr}"
    report = json.loads(done.stdout)
    assert report["injected"] and report["hits"]["count"] > 0, f"nothing was struck: {report['reason']}"
    assert report["left_behind"] == [], report["left_behind"]
    return report
