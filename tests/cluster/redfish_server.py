"""A BMC over HTTPS: redfish_server.py FOLDER. It reads FOLDER/bmc.json anew for each request, and logs it in
FOLDER/requests.jsonl.

"logs" maps a name to its entries. "faults" maps a part of a path to what its next requests get.
"""

import base64
import json
import ssl
import sys
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import parse_qs, urlsplit

FOLDER = Path(sys.argv[1])
ROOT = "/redfish/v1"
SESSIONS = f"{ROOT}/SessionService/Sessions"
LOGS = f"{ROOT}/Systems/1/LogServices"
PAGE = 7


def link(path):
    return {"@odata.id": path}


def page_of(path, entries, skip, bmc):
    members = entries[skip : skip + PAGE]
    if bmc.get("only_links"):
        members = [link(f"{path}/{skip + i}") for i in range(len(members))]
    page = {"Members@odata.count": len(entries), "Members": members}
    if skip + PAGE < len(entries) and (key := bmc.get("next_key", "Members@odata.nextLink")):
        page[key] = bmc.get("next_link", f"{path}?$skip={skip + PAGE}")
    return page


def resources(bmc, skip):
    now = datetime.now(UTC) + timedelta(seconds=bmc.get("ahead_s", 0))
    found = {
        ROOT: {name: link(f"{ROOT}/{name}") for name in ["Systems", "Managers", "UpdateService"]},
        f"{ROOT}/Systems": {"Members": [link(f"{ROOT}/Systems/1")]},
        f"{ROOT}/Systems/1": {"Id": "1", "BiosVersion": "2.4.1", "LogServices": link(LOGS)},
        f"{ROOT}/Managers": {"Members": [link(f"{ROOT}/Managers/1")]},
        f"{ROOT}/Managers/1": {"Id": "1", "FirmwareVersion": "7.10", "DateTime": now.isoformat()},
        f"{ROOT}/UpdateService": {"FirmwareInventory": link(f"{ROOT}/FirmwareInventory")},
        f"{ROOT}/FirmwareInventory": {"Members": [{"Id": "CPLD", "Version": "1.0.5"}]},
        LOGS: {"Members": [link(f"{LOGS}/{name}") for name in bmc["logs"]]},
    }
    for name, entries in bmc["logs"].items():
        path = f"{LOGS}/{name}/Entries"
        found[f"{LOGS}/{name}"] = {"Id": name, "Entries": link(path)}
        found[path] = page_of(path, entries, skip, bmc)
        found.update({f"{path}/{i}": entry for i, entry in enumerate(entries)})
    return found


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def reply(self, status, body=None, headers=None, missing_bytes=0):
        data = json.dumps(body or {}).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(data) + missing_bytes, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)

    def misbehave(self, fault):
        self.close_connection = fault in ["stall", "drop", "truncate"]
        if fault == "stall":
            time.sleep(600)
        elif fault == "truncate":
            self.reply(200, missing_bytes=100)
        elif fault == "busy":
            self.reply(503, headers={"Retry-After": 2})
        elif isinstance(fault, int):
            self.reply(fault)
        elif fault.startswith("https://"):
            self.reply(307, headers={"Location": fault})

    def serve(self):
        bmc = json.loads((FOLDER / "bmc.json").read_text())
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        log = FOLDER / "requests.jsonl"
        earlier = [json.loads(line)["path"] for line in log.read_text().splitlines()]
        seen = {"method": self.command, "path": self.path, "host": self.headers["Host"], "time": time.time()}
        with log.open("a") as file:
            print(json.dumps(seen), file=file)
        for part, faults in bmc.get("faults", {}).items():
            turn = sum(part in path for path in earlier)
            if part in self.path and turn < len(faults):
                return self.misbehave(faults[turn])
        if self.command == "POST":
            return self.log_in(bmc, json.loads(body))
        url = urlsplit(self.path)
        path = url.path.rstrip("/")
        if path != ROOT and not self.is_known(bmc):
            return self.reply(401)
        found = resources(bmc, int(parse_qs(url.query).get("$skip", [0])[0])).get(path)
        if self.command == "DELETE":
            return self.reply(200 if path == f"{SESSIONS}/1" else 404)
        return self.reply(200, {**link(path), **found}) if found else self.reply(404)

    def log_in(self, bmc, login):
        if bmc.get("basic_only"):
            return self.reply(405)
        if login != {"UserName": "reader", "Password": bmc["password"]}:
            return self.reply(401)
        return self.reply(201, headers={"X-Auth-Token": "token-1", "Location": f"{SESSIONS}/1"})

    def is_known(self, bmc):
        if not bmc.get("basic_only"):
            return self.headers["X-Auth-Token"] == "token-1"
        return (
            self.headers["Authorization"]
            == "Basic " + base64.b64encode(f"reader:{bmc['password']}".encode()).decode()
        )

    do_GET = do_POST = do_DELETE = serve


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain(FOLDER / "cert.pem", FOLDER / "key.pem")
for address in ["127.0.1.1", "127.0.1.2"]:
    server = ThreadingHTTPServer((address, 443), Handler)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    Thread(target=server.serve_forever).start()
