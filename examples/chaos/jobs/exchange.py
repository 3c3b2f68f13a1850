"""Two ends of a TCP connection on a loopback address of their own. A step is one round trip."""

import socket
import sys
import time
from pathlib import Path

ADDRESS = "127.0.77.1"
progress = Path(sys.argv[1])
steps = 0
while True:
    try:
        with (
            socket.create_server((ADDRESS, 0)) as server,
            socket.create_connection(server.getsockname(), 1, (ADDRESS, 0)) as near,
            server.accept()[0] as far,
        ):
            far.settimeout(1)
            while True:
                near.sendall(b"?")
                far.sendall(far.recv(1))
                near.recv(1)
                steps += 1
                progress.with_suffix(".new").write_text(f"{steps}\n")
                progress.with_suffix(".new").replace(progress)
                time.sleep(0.02)
    except OSError as error:
        print(f"lost the peer: {error}", flush=True)
        time.sleep(0.1)
