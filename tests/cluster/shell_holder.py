"""Faults held by the real `backstay chaos hold`, on anything that can run a shell script."""

import json
import secrets

FOLDER = "/run/chaos"
SETTING = f"export BACKSTAY_CHAOS_STATE={FOLDER}/state BACKSTAY_CHAOS_ALLOW={FOLDER}/allow"


class Machine:
    """`sh` runs a script with `bash -e` and returns what it printed. /run must be the machine's own."""

    def __init__(self, sh):
        self.sh = sh
        self._started = []
        sh(f"mkdir -p {FOLDER}; printf 'traffic\\nnuma\\n' >{FOLDER}/allow")

    def write(self, name, text):
        self.sh(f"cat >{FOLDER}/{name} <<'END'\n{text}\nEND")
        return f"{FOLDER}/{name}"

    def start(self, command):
        pid = int(self.sh(f"{SETTING}\n{command} </dev/null >>{FOLDER}/log 2>&1 & echo $!"))
        self._started.append(pid)
        return pid

    def start_job(self, command):
        """It has opted in, and is the workload of every fault."""
        pid = self.start(f"BACKSTAY_CHAOS=yes {command}")
        self.write("job.pid", pid)
        return pid

    def end_all(self):
        self.sh(f"kill -9 {' '.join(map(str, self._started))} 2>/dev/null || true")
        self._started.clear()

    def inject(self, kind, **parameters):
        fault = HeldFault(self, kind, parameters)
        answer = fault.answer("injected", "refused", "ended")
        assert answer["is"] == "injected", answer
        return fault

    def refusal(self, kind, **parameters):
        fault = HeldFault(self, kind, parameters)
        answer = fault.answer("prepared", "refused")
        assert answer["is"] == "refused", answer
        return answer["why"]


class HeldFault:
    """Its runner only sleeps, under a long lease. `under` is a script that starts the holder as "$@"."""

    def __init__(self, machine, kind, parameters):
        self._machine, self.id = machine, secrets.token_hex(6)
        self._path = f"{FOLDER}/{self.id}"
        under = parameters.pop("under", "")
        request = {
            "schema": "backstay.hold/1",
            "id": self.id,
            "kind": kind,
            "workload": {"pid_file": f"{FOLDER}/job.pid"},
            "duration_us": 600_000_000,
            "lease_us": 600_000_000,
            "processes": 10,
            "parameters": {name: str(value).split() for name, value in parameters.items()},
        }
        machine.write(f"{self.id}.request", json.dumps(request) + "\ninject")
        machine.sh(f"touch {self._path}.out")
        script = machine.write(
            f"{self.id}.sh",
            f"""(echo $BASHPID >{self._path}.runner; cat {self._path}.request; exec sleep 600) |
                {under} bash -c 'echo $$ >{self._path}.holder; exec backstay chaos hold' >{self._path}.out""",
        )
        machine.start(f"bash {script}")

    def answer(self, *kinds):
        # Waits there, since each look from here would take a guest's time from the holder.
        lines = f"<(timeout 200 tail -n +1 -f {self._path}.out 2>/dev/null)"
        pattern = f'"is": ?"({"|".join(kinds)})"'
        return json.loads(self._machine.sh(f"grep -m1 -E '{pattern}' {lines}"))

    def notes(self):
        return " ".join(self.answer("prepared")["notes"])

    def kill(self, who):
        self._machine.sh(f"kill -9 $(cat {self._path}.{who})")

    def kill_runner(self):
        """Returns the holder's last word, once it has undone all."""
        self.kill("runner")
        ended = self.answer("ended")
        assert (ended["why"], ended["left_behind"]) == ("the runner has gone", []), ended
        return ended
