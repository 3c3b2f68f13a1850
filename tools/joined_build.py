"""Compiles batches of source files as one, for cmake/joined_build.cmake.

joined_build.py plan FOLDER SOURCE...      writes the joined files, and prints a CMake list of what to compile
joined_build.py compile LINKER COMMAND...  runs the compiler, on parts of a joined file if the whole fails
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from batches import ROOT, batches_of

SUFFIX = ".joined.cpp"
SMALL_BATCH = 8


def write_if_changed(path: Path, lines: list[str]) -> None:
    if not path.exists() or path.read_text() != "".join(lines):
        path.write_text("".join(lines))


def batches_by_subject(sources: list[Path]) -> list[list[Path]]:
    """So a new file leaves most other subjects' objects in ccache. Only the small batches are mixed."""
    subjects = defaultdict(list)
    for source in sources:
        subjects[source.parent].append(source)
    batches = [batch for files in subjects.values() for batch in batches_of(files)]
    leftovers = [source for batch in batches if len(batch) < SMALL_BATCH for source in batch]
    return [batch for batch in batches if len(batch) >= SMALL_BATCH] + batches_of(leftovers)


def plan(folder: Path, sources: list[Path]) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    ours = [source for source in sources if source.parent.parent in (ROOT / "src", ROOT / "tests")]
    planned = [source for source in sources if source not in ours]
    for batch in batches_by_subject(ours):
        planned.append(folder / f"{batch[0].parent.name}-{batch[0].stem}{SUFFIX}")
        # Found on the include path: the path of the checkout would keep clones from sharing ccache.
        write_if_changed(planned[-1], [f'#include "{path.parent.name}/{path.name}"\n' for path in batch])
    return planned


def compile_joined(linker: str, command: list[str]) -> int:
    """Files that clash cost time, but never fail the build: only an error in a file by itself is shown."""
    places = [command.index(flag) + 1 for flag in ("-c", "-o", "-MF")]
    source, output, depfile = (Path(command[place]) for place in places)
    lines = source.read_text().splitlines(keepends=True)
    if len(lines) == 1:
        return subprocess.call(command)
    result = subprocess.run(command, stderr=subprocess.PIPE)
    if result.returncode == 0:
        sys.stderr.buffer.write(result.stderr)
        return 0

    print(f"{source.name} does not compile as one file; trying its halves", flush=True)
    objects, dependencies = [], ""
    for name, half in (("-1", lines[: len(lines) // 2]), ("-2", lines[len(lines) // 2 :])):
        part = source.with_name(source.name.replace(SUFFIX, name + SUFFIX))
        write_if_changed(part, half)
        part_command = command.copy()
        for place, suffix in zip(places, (".cpp", ".o", ".d"), strict=True):
            part_command[place] = str(part.with_suffix(suffix))
        if status := compile_joined(linker, part_command):
            return status
        objects.append(str(part.with_suffix(".o")))
        dependencies += part.with_suffix(".d").read_text()
    depfile.write_text(dependencies)
    return subprocess.call([linker, "--relocatable", "-o", str(output), *objects])


def main(verb: str, *words: str) -> int:
    if verb == "plan":
        print(*plan(Path(words[0]), [Path(word).resolve() for word in words[1:]]), sep=";", end="")
        return 0
    linker, *command = words
    return compile_joined(linker, command) if command[-1].endswith(SUFFIX) else subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
