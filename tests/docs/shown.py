"""Finds the backstay commands in a block of shell. Nothing else in the block is ever run."""

import re
import shlex
from dataclasses import dataclass

PROGRAM = re.compile(r"(build/|/usr/(local/)?bin/)?backstay")
# What may come before a program's name.
PREFIX = re.compile(r"sudo|srun|--[\w=-]+|\w+=.*")


@dataclass(frozen=True)
class Shown:
    words: tuple[str, ...]  # after the program's name
    prefix: tuple[str, ...]  # such as sudo
    folder: str  # of the latest cd
    piped_from: str  # the name of the program whose output it reads
    output: str  # what the page says that it prints


def entries_of(block):
    """Each line of shell, with the output under it."""
    text = re.sub(r"\\\n *", "", block.text)
    if block.language == "console":
        return [entry.partition("\n")[::2] for entry in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]]
    return [(line, "") for line in text.splitlines()]


def simple_commands(line):
    """Each with the operator before it, and without its redirection."""
    lexer = shlex.shlex(re.sub(r"\w+=\$\((.*)\)", r"\1", line), posix=True, punctuation_chars="|&;>")
    lexer.whitespace_split = True
    commands = [("", [])]
    for word in lexer:
        if set(word) <= set("|&;>") and word:
            commands.append((word, []))
        else:
            commands[-1][1].append(word)
    return [(operator, words) for operator, words in commands if words and not operator.startswith(">")]


def shown_in(block):
    folder, found = "", []
    for line, output in entries_of(block):
        if not re.search(r"\bbackstay |^cd ", line):
            continue
        before = ""
        for operator, words in simple_commands(line.replace("$(date +%F)", "2026-03-03")):
            start = next((i for i, word in enumerate(words) if not PREFIX.fullmatch(word)), 0)
            if words[0] == "cd":
                folder = words[1]
            elif PROGRAM.fullmatch(words[start]):
                source = before if operator == "|" else ""
                found.append(Shown(tuple(words[start + 1 :]), tuple(words[:start]), folder, source, output))
            before = words[start]
    return tuple(found)
