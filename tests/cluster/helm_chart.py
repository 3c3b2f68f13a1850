"""The real helm, with the chart in deploy/helm, against a Kubernetes of kubernetes_cluster.py."""

import json
import os
import shutil

import pytest
import yaml
from sandbox import REPOSITORY

CHART = REPOSITORY / "deploy/helm/backstay"
DRILLS = {
    "enabled": True,
    "namespace": "ml",
    "job": "train",
    "nodes": "n[1-3]",
    "prometheus": "http://localhost:9090",
}


class Chart:
    """Keywords are the chart's values. It makes the release's namespace."""

    def __init__(self, kubernetes, namespace="backstay"):
        self.sandbox, self.namespace = kubernetes.sandbox, namespace
        self._program = shutil.which("helm", path=f"{os.environ['PATH']}:{REPOSITORY / 'build/helm/bin'}")
        if not self._program:
            pytest.skip("helm is not on PATH; 'make test-cluster' installs it if there is micromamba")
        kubernetes.request("POST", "namespaces", {"metadata": {"name": namespace}})

    def helm(self, *words, **options):
        return self.sandbox.run(self._program, f"--namespace={self.namespace}", *words, **options)

    def with_values(self, *words, check=True, chart=CHART, **values):
        text = json.dumps({"image": {"repository": "backstay"}} | values)
        return self.helm(*words, "backstay", chart, "--values=-", stdin=text, check=check)

    def install(self, **values):
        """Or upgrades. Returns what helm says."""
        return self.with_values("upgrade", "--install", **values).stdout

    def render(self, *templates, **values):
        only = [f"--show-only=templates/{name}.yaml" for name in templates]
        return list(filter(None, yaml.safe_load_all(self.with_values("template", *only, **values).stdout)))

    def apply(self, *templates, flags=(), **values):
        """With kubectl, which takes a warning or an unknown field for an error."""
        objects = {"apiVersion": "v1", "kind": "List", "items": self.render(*templates, **values)}
        strict = ["--validate=strict", "--warnings-as-errors", *flags]
        self.sandbox.run("kubectl", "apply", *strict, "--filename=-", stdin=json.dumps(objects))
