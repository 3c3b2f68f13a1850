"""Tells the controller that a job blames this node."""

from __future__ import annotations

import os

from .node_check import parsed
from .programs import Finished, output_of

_SECONDS = 5.0
_MOST_CHARACTERS = 800


def report(program: str, host: str, job: str, text: str, controller: str | None) -> str | None:
    """Returns what was done or why it failed, or None if there is nobody to tell.

    Only a `controller` that the user named takes the node out for good. The agent must be that of `host`.
    """
    text = " ".join(text.replace("\0", " ").split())[:_MOST_CHARACTERS] or "a hardware fault"
    reason = f"job {job}: {text}" if job else text
    told = []
    if controller:
        done = _node(program, "quarantine", host, controller, f"--reason={reason}")
        told.append(_order_in_words("quarantine", host, done))
        if done.status == 0:
            return told[0]
    done = _complain(program, job, text)
    if done.status == 0:
        return " ".join(
            [*told, f"The agent of {host} tells the controller, which retests the node when idle."]
        )
    if "no agent listens" not in done.errors:
        told.append(f"The agent did not take the report: {_why(done)}.")
    if not controller and (usual := os.environ.get("BACKSTAY_CONTROLLER")):
        told.append(_order_mildly(program, host, usual, reason))
    return " ".join(told) or None


def _complain(program: str, job: str, text: str) -> Finished:
    words = [program, "agent", "complain"]
    if job:
        words.append(f"--job={job}")
    if agent := os.environ.get("BACKSTAY_AGENT"):
        words.append(f"--agent={agent}")
    return output_of([*words, "--", text], _SECONDS)


def _order_mildly(program: str, host: str, controller: str, reason: str) -> str:
    shown = _node(program, "show", host, controller)
    if shown.status != 0:
        return f"The controller could not be told of {host}: {_why(shown)}."
    # A retest that passes would put back a node that an operator wants out.
    node = parsed(shown.output)
    if node.get("cause") in ("fault", "operator"):
        return f"The controller already knows of {host}: {node.get('reason')}."
    done = _node(program, "retest", host, controller, f"--reason={reason}")
    if done.status != 0 and "only advises" in done.errors:  # then a quarantine is a record and no more
        done = _node(program, "quarantine", host, controller, f"--reason={reason}")
        return _order_in_words("quarantine", host, done)
    return _order_in_words("retest", host, done)


def _node(program: str, verb: str, host: str, controller: str, *options: str) -> Finished:
    words = [program, "node", verb, "--json", f"--controller={controller}", *options, "--", host]
    return output_of(words, _SECONDS)


def _order_in_words(verb: str, host: str, done: Finished) -> str:
    if done.status != 0:
        return f"The controller did not take the order to {verb} {host}: {_why(done)}."
    if parsed(done.output).get("enforcing") is False:
        return f"The controller has recorded an order to {verb} {host}, but it only advises."
    return f"The controller has taken the order to {verb} {host}."


def _why(done: Finished) -> str:
    return done.complaint().removeprefix("backstay: ").rstrip(".")
