"""Mounts that can be made to hang or break."""

from sandbox import wait_for

# A FUSE daemon that takes requests and never answers. Unlike a stopped one's, its callers cannot be killed.
DEAF_DAEMON = """
import ctypes, os, struct, sys
fuse = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fuse},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"deaf", sys.argv[1].encode(), b"fuse.deaf", 0, options) == 0
unique = struct.unpack_from("<Q", os.read(fuse, 1 << 20), 8)[0]
os.write(fuse, struct.pack("<IiQ", 40, 0, unique) + struct.pack("<IIIIHHI", 7, 22, 0, 0, 0, 0, 4096))
while True:
    os.read(fuse, 1 << 20)
"""


class Fuse:
    def __init__(self, sandbox, name, *daemon):
        self.sandbox = sandbox
        self.path = str(sandbox.folder(name))
        self.pid_file = sandbox.root / f"{name}.pid"
        # Under a shell, because nsenter stops itself when its own child does.
        sandbox.start(name, "sh", "-c", '"$@" & echo $! >"$0"; wait', self.pid_file, *daemon, self.path)
        wait_for(lambda: f" {self.path} " in sandbox.sh("cat /proc/mounts"), name)

    def signal(self, name):
        self.sandbox.sh(f"kill -{name} {self.pid_file.read_text()}", check=False)

    def close(self):
        self.signal("KILL")
        self.sandbox.run("umount", "-lc", self.path, check=False)
