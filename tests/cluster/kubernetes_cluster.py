"""A real Kubernetes control plane in a Sandbox. No kubelet runs; see stand_in_kubelet.py."""

import http.client
import json
import os
import shutil
import socket
import ssl
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from controller_process import join_network
from sandbox import REPOSITORY, wait_for

PROGRAMS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"]
DEPLOY = REPOSITORY / "deploy/kubernetes"
# The API server does not proxy to a loopback address, so this one is added to the sandbox's.
KUBELET_ADDRESS = "192.0.2.1"
API_SERVER_FLAGS = """--etcd-servers=http://127.0.0.1:2379 --bind-address=127.0.0.1
    --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens
    --authorization-mode=RBAC --client-ca-file=client.crt --service-account-issuer=https://localhost
    --service-account-key-file=sa.key --service-account-signing-key-file=sa.key
    --disable-admission-plugins=ServiceAccount,TaintNodesByCondition --allow-privileged
    --kubelet-preferred-address-types=InternalIP --service-cluster-ip-range=10.96.0.0/24""".split()
RBAC = "/apis/rbac.authorization.k8s.io/v1"
# What a pod is given.
IN_CLUSTER = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": "6443"}


def create(sandbox, kind, name, labels=None, **fields):
    document = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": labels}, **fields}
    sandbox.run("kubectl", "create", "--namespace=ml", "--filename=-", stdin=json.dumps(document))


class Kubernetes:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        path = f"{os.environ['PATH']}:{REPOSITORY / 'build/kubernetes/bin'}"
        for program in PROGRAMS:
            if not (found := shutil.which(program, path=path)):
                pytest.skip(
                    f"{program} is not on PATH; 'make test-cluster' installs it if there is micromamba"
                )
            (sandbox.bin / program).symlink_to(os.path.realpath(found))
        sandbox.sh(f"""ip addr add {KUBELET_ADDRESS}/30 dev lo
            openssl genrsa -out sa.key 2048; echo t,admin,1,system:masters >tokens
            openssl req -x509 -key sa.key -subj /O=system:masters/CN=holder -out client.crt""")
        sandbox.start("etcd", "etcd", "--data-dir=etcd")
        self._sockets = ThreadPoolExecutor(1, initializer=join_network, initargs=[sandbox.network])
        self.start_api_server()
        sandbox.sh("""kubectl config set-cluster t --server=https://127.0.0.1:6443
            kubectl config set-cluster t --certificate-authority=certs/apiserver.crt
            kubectl config set-credentials t --token=t; kubectl config set-context t --cluster=t --user=t
            kubectl config use-context t""")

    def close(self):
        self._sockets.shutdown()

    def start_api_server(self):
        self._api_server = self.sandbox.start("apiserver", "kube-apiserver", *API_SERVER_FLAGS)
        self.sandbox.wait_for_port(6443)
        self._tls = ssl.create_default_context(cafile=self.sandbox.root / "certs/apiserver.crt")
        wait_for(lambda: self.request("GET", "/readyz")[0] == 200, "the API server", 300)

    def kill_api_server(self):
        pid = self._api_server.pid  # of nsenter
        os.kill(int(Path(f"/proc/{pid}/task/{pid}/children").read_text()), 9)
        self._api_server.wait()

    def _start_part(self, program, *flags):
        config = f"--kubeconfig={self.sandbox.env['HOME']}/.kube/config"
        self.sandbox.start(program, program, config, "--secure-port=0", "--leader-elect=false", *flags)

    def start_controllers(self, names):
        self._start_part("kube-controller-manager", f"--controllers={names}")

    def start_scheduler(self):
        self._start_part("kube-scheduler")

    def request(self, method, path, body=None, token="t"):
        """The status and the body. A path without a leading / lies under /api/v1."""
        plain = self._sockets.submit(socket.socket).result()
        plain.settimeout(120)
        plain.connect(("127.0.0.1", 6443))
        connection = http.client.HTTPConnection("127.0.0.1", 6443)
        connection.sock = self._tls.wrap_socket(plain, server_hostname="127.0.0.1")
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {token}", "Content-Type": kind}
        try:
            target = path if path.startswith("/") else f"/api/v1/{path}"
            connection.request(method, target, None if body is None else json.dumps(body), headers)
            response = connection.getresponse()
            text = response.read().decode()
            return response.status, json.loads(text) if text.startswith("{") else text
        finally:
            connection.close()

    def call(self, method, path, body=None):
        status, answer = self.request(method, path, body)
        assert 200 <= status < 300, f"{method} {path}: {status} {answer}"
        return answer

    def kubectl(self, *words):
        return self.sandbox.run("kubectl", *words).stdout

    def apply(self, *names):
        files = [f"--filename={DEPLOY / name}" for name in names]
        self.kubectl("apply", "--validate=strict", "--warnings-as-errors", *files)

    def declare(self, kinds, version):
        """Custom resources without a schema, from {PLURAL.GROUP: KIND}."""
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        versions = [{"name": version, "served": True, "storage": True, "schema": schema}]
        for name, kind in kinds.items():
            plural, group = name.split(".", 1)
            spec = {"group": group, "scope": "Namespaced", "names": {"plural": plural, "kind": kind}}
            body = {"metadata": {"name": name}, "spec": spec | {"versions": versions}}
            self.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", body)
        self.kubectl("wait", "--for=condition=established", "crd", "--all")

    def log_in_as_controller(self):
        """Puts a new token where a pod finds its service account's, and returns it. It holds for as long as
        the Secret `binding` does."""
        self.request("DELETE", "namespaces/backstay/secrets/binding")
        self.call("POST", "namespaces/backstay/secrets", {"metadata": {"name": "binding"}})
        bound = {"spec": {"boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "binding"}}}
        answer = self.call("POST", "namespaces/backstay/serviceaccounts/backstay-controller/token", bound)
        self.sandbox.write("account/new", answer["status"]["token"]).replace(
            self.sandbox.root / "account/token"
        )
        shutil.copy(self.sandbox.root / "certs/apiserver.crt", self.sandbox.root / "account/ca.crt")
        self.sandbox.sh("""mkdir -p /run/secrets/kubernetes.io
            ln -sfn "$PWD/account" /run/secrets/kubernetes.io/serviceaccount""")
        return answer["status"]["token"]

    def without_each_right(self, role):
        """Takes one verb at a time from the role at this path, and yields it with its resource."""
        rules = self.call("GET", role)["rules"]
        try:
            for rule in rules:
                for verb in rule["verbs"]:
                    less = rule | {"verbs": [other for other in rule["verbs"] if other != verb] or ["none"]}
                    self.call("PATCH", role, {"rules": [less if one is rule else one for one in rules]})
                    yield verb, rule["resources"][0]
        finally:
            self.call("PATCH", role, {"rules": rules})

    def add_nodes(self, *names, labels=None, gpus=8):
        def add(name):
            room = {"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": str(gpus)}
            status = {"capacity": room, "allocatable": room}
            status["conditions"] = [{"type": "Ready", "status": "True"}]
            status["addresses"] = [{"type": "InternalIP", "address": KUBELET_ADDRESS}]
            self.call("POST", "nodes", {"metadata": {"name": name, "labels": labels}, "status": status})

        with ThreadPoolExecutor(8) as threads:
            list(threads.map(add, names))

    def node(self, name):
        return self.call("GET", f"nodes/{name}")

    def add_pod(self, name, node=None, gpus=1, labels=None, **more):
        """`name` is NAMESPACE/NAME. Without a node, the scheduler places it."""
        space, name = name.split("/")
        self.request("POST", "namespaces", {"metadata": {"name": space}})
        limits = {"nvidia.com/gpu": gpus} if gpus else {"cpu": 1}
        spec = {
            "nodeName": node,
            "containers": [{"name": "c", "image": "none", "resources": {"limits": limits}}],
            **more,
        }
        self.call(
            "POST", f"namespaces/{space}/pods", {"metadata": {"name": name, "labels": labels}, "spec": spec}
        )

    def pods(self):
        """By NAMESPACE/NAME."""
        items = self.call("GET", "pods")["items"]
        return {f"{pod['metadata']['namespace']}/{pod['metadata']['name']}": pod for pod in items}

    def nodes_given(self, count, **spec):
        """The nodes to which the scheduler binds this many pods of eight GPUs. They are then deleted."""
        names = [f"trial/{uuid.uuid4().hex}" for _ in range(count)]
        for name in names:
            self.add_pod(name, gpus=8, **spec)

        def bound():
            pods = self.pods()
            nodes = [pods[name]["spec"].get("nodeName") for name in names]
            return all(nodes) and sorted(nodes)

        nodes = wait_for(bound, "the pods to be bound")
        self.call("DELETE", "namespaces/trial/pods?gracePeriodSeconds=0")
        return nodes

    def clear(self):
        for space in {name.split("/")[0] for name in self.pods()}:
            self.call("DELETE", f"namespaces/{space}/pods?gracePeriodSeconds=0")
        self.call("DELETE", "nodes")
