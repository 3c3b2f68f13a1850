#!/usr/bin/env bash
# joined_build_test.sh COMPILER LINKER: files that clash are compiled apart, and put together by the build's own
# linker. The host's cannot read the objects of a cross build.
set -euo pipefail
script=$PWD/tools/joined_build.py
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

for name in one other; do
  echo "static int clash = 1; int $name() { return clash; }" >"$name.cpp"
  echo "#include \"$name.cpp\"" >>both.joined.cpp
done
printf '#!/bin/sh\nexit 1\n' >ld
chmod +x ld

PATH=$work:$PATH python3 -B "$script" compile "$2" "$1" -MD -MF both.d -o both.o -c both.joined.cpp
[[ $(nm --demangle both.o | grep -cE ' T (one|other)\(\)$') == 2 ]]
