"""Starts a pod's one container without a kubelet: its command, in a read-only root that has this machine's
/usr and the pod's volumes where it mounts them, as its user and with its service account's token. The
network is the sandbox's, where every Service is 127.0.0.1. A node's files lie in nodes/NAME."""

import base64
import os
import re
import shlex
import tempfile
from pathlib import Path

from kubernetes_cluster import IN_CLUSTER
from sandbox import SYSTEM_PATH

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Pod:
    def __init__(self, kubernetes, namespace, spec, node):
        self.kubernetes, self.sandbox = kubernetes, kubernetes.sandbox
        self.namespace, self.spec, self.node = namespace, spec, node
        (self.container,) = spec["containers"]
        self.name = self.container["name"]
        self._security = spec["securityContext"] | self.container["securityContext"]
        self._folder = Path(tempfile.mkdtemp(dir=self.sandbox.folder("pods")))
        self._env = {"PATH": f"/image:{SYSTEM_PATH}", **IN_CLUSTER}
        fields = {"spec.nodeName": node, "metadata.name": self.name}
        for one in self.container.get("env", []):
            self._env[one["name"]] = one.get("value") or fields[one["valueFrom"]["fieldRef"]["fieldPath"]]

    def words(self, *more):
        """For the sandbox's run() or start()."""
        root = self._folder / "root"
        lines = [f"mkdir {root}; mount -t tmpfs -o mode=755 none {root}; cd {root}", "cp -P /bin /lib* ."]
        for source, target, mode in [*self._image(), *self._account(), *self._mounts()]:
            make = "mkdir -p" if Path(source).is_dir() else "install -D /dev/null"
            lines.append(f"{make} .{target}; mount --bind -o {mode} {source} .{target}")
        command = [*self.container["command"], *self.container.get("args", []), *more]
        env = [f"{name}={value}" for name, value in self._env.items()]
        user = f"--userspec={self._security['runAsUser']}:{self._security.get('fsGroup', 0)}"
        enter = ["chroot", user, ".", "env", "-i", *env, *map(self._expanded, command)]
        lines += ["mkdir -p sys/devices; mount -o remount,bind,ro .", f"exec {shlex.join(enter)}"]
        return ["unshare", "--mount", "sh", "-ec", "\n".join(lines)]

    def _get(self, path):
        return self.kubernetes.call("GET", f"namespaces/{self.namespace}/{path}")

    def _expanded(self, text):
        return re.sub(r"\$\((\w+)\)", lambda found: self._env[found[1]], text)

    def _image(self):
        names = [f"{one['metadata']['name']}.{self.namespace}.svc" for one in self._get("services")["items"]]
        hosts = self._filled("etc", {"hosts": f"127.0.0.1 localhost {' '.join(names)}\n"})
        yield from [
            (hosts / "hosts", "/etc/hosts", "ro"),
            (self.sandbox.bin, "/image", "ro"),
            ("/usr", "/usr", "ro"),
        ]
        yield from [(path, path, "rw") for path in ("/proc", "/dev/null", "/dev/urandom")]

    def _account(self):
        if self.spec.get("automountServiceAccountToken", True):
            account = self.spec["serviceAccountName"]
            token = self.kubernetes.kubectl("create", "token", f"--namespace={self.namespace}", account)
            authority = (self.sandbox.root / "certs/apiserver.crt").read_text()
            yield self._filled("account", {"token": token, "ca.crt": authority}), ACCOUNT, "ro"

    def _mounts(self):
        volumes = {volume["name"]: self._volume(volume) for volume in self.spec["volumes"]}
        for mount in self.container["volumeMounts"]:
            part = mount.get("subPath") or self._expanded(mount.get("subPathExpr", ""))
            yield volumes[mount["name"]] / part, mount["mountPath"], "ro" if mount.get("readOnly") else "rw"

    def _volume(self, volume):
        if host := volume.get("hostPath"):
            path = f"nodes/{self.node}{host['path']}"
            return (
                self.sandbox.folder(path) if host["type"] == "DirectoryOrCreate" else self.sandbox.root / path
            )
        if config := volume.get("configMap"):
            return self._filled(volume["name"], self._get(f"configmaps/{config['name']}")["data"])
        if secret := volume.get("secret"):
            data = self._get(f"secrets/{secret['secretName']}")["data"]
            texts = {name: base64.b64decode(text).decode() for name, text in data.items()}
            return self._filled(volume["name"], texts, secret["defaultMode"])
        folder = self._filled(volume["name"], {})
        if claim := volume.get("persistentVolumeClaim"):
            folder = self.sandbox.folder(
                self._get(f"persistentvolumeclaims/{claim['claimName']}")["metadata"]["uid"]
            )
        return self._for_the_group(folder, 0o2775)

    def _filled(self, name, files, mode=0o644):
        (self._folder / name).mkdir()
        for file, text in files.items():
            self._for_the_group(self.sandbox.write(self._folder / name / file, text), mode)
        return self._folder / name

    def _for_the_group(self, path, mode):
        os.chown(path, 0, self._security.get("fsGroup", 0))
        path.chmod(mode)
        return path
