"""A real S3 server, SeaweedFS, in a Sandbox. rclone there knows it as `s3:`, by keys made up here."""

import json
import os
import shutil

import pytest
from sandbox import REPOSITORY, wait_for

REMOTE = """[s3]
type = s3
provider = SeaweedFS
endpoint = http://127.0.0.1:8333
env_auth = false
access_key_id = trainer
secret_access_key = made-up
upload_cutoff = 5Mi
"""
IDENTITY = {
    "name": "trainer",
    "credentials": [{"accessKey": "trainer", "secretKey": "made-up"}],
    "actions": ["Admin", "Read", "Write", "List"],
}
FLAGS = """server -dir=s3 -ip=127.0.0.1 -s3 -s3.config=s3.json -master.telemetry=false
    -master.volumeSizeLimitMB=256 -volume.max=50 -volume.minFreeSpace=0""".split()


class S3Server:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self._weed = shutil.which("weed", path=f"{os.environ['PATH']}:{REPOSITORY / 'build/seaweedfs/bin'}")
        if not self._weed:
            pytest.skip("weed is not on PATH; 'make test-cluster' installs it if there is micromamba")
        sandbox.write("rclone.conf", REMOTE)
        sandbox.write("s3.json", json.dumps({"identities": [IDENTITY]}))
        sandbox.folder("s3")
        self.start()

    def start(self):
        self._server = self.sandbox.start_known("weed", self._weed, *FLAGS)
        probe = ["rclone", "rcat", "--retries=1", "--low-level-retries=1", "s3:runs/ready"]
        wait_for(lambda: self.sandbox.run(*probe, stdin="x" * 4096, check=False).returncode == 0, "SeaweedFS")

    def send(self, signal):
        self.sandbox.signal("weed", signal)

    def kill(self):
        self.send("KILL")
        self._server.wait()
