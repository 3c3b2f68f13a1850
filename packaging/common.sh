#!/usr/bin/env bash
# What the packages share. Sourced, from the root of the repository.
umask 022
export LC_ALL=C
version=$(sed -n 's/^project(backstay VERSION \([0-9.]*\) .*/\1/p' CMakeLists.txt)
work=build/packaging
# Their code is compiled into the programs, so no shared library brings their licences.
header_libraries=(libboost1.74-dev libexpected-dev libfmt-dev libsimdjson-dev robin-map-dev)
export version work

# install_programs BUILD PREFIX
install_programs() { cmake --install "$1" --prefix "$PWD/$2" --strip >/dev/null; }

# tracked_files PATH...: their names, each ended by a NUL. A source archive has no git, and no other files.
tracked_files() {
  if [[ -e .git ]]; then git ls-files -z -- "$@"; else find "$@" -name __pycache__ -prune -o ! -type d -print0; fi
}

# What the pages link to outside their own folders, such as the sample of each format.
linked_files() {
  tracked_files docs | xargs -0 grep -IhoP '\]\((\.\./)+\K(catalog|tests)/[^)#]+' | sort -u
}

# install_pages FOLDER
install_pages() {
  local linked
  mapfile -t linked < <(linked_files)
  tracked_files README.md LICENSE docs deploy examples "${linked[@]}" | tar -c --null -T - |
    tar -x --no-same-{owner,permissions} -C "$1"
}

# install_manual PREFIX: man pages, completions, and the pages and files that those refer to.
install_manual() {
  local share=$1/share words=$work/completions.$$
  mkdir -p "$share"/{man/man1,doc/backstay} "$words"
  build/backstay-reference man "$share/man/man1"
  gzip -9n "$share"/man/man1/*.1
  build/backstay-reference completions "$words"
  install -Dm644 "$words/backstay.bash" "$share/bash-completion/completions/backstay"
  install -Dm644 "$words/_backstay" "$share/zsh/vendor-completions/_backstay"
  install -Dm644 "$words/backstay.fish" "$share/fish/vendor_completions.d/backstay.fish"
  rm -r "$words"
  install_pages "$share/doc/backstay"
}

# install_licences PREFIX PACKAGE...: ours, and those of the Debian packages that it holds code of.
install_licences() {
  local folder=$1/share/doc/backstay package
  install -Dm644 packaging/copyright "$folder/copyright"
  for package in "${header_libraries[@]}" "${@:2}"; do
    install -Dm644 "${sysroot:-}/usr/share/doc/$package/copyright" "$folder/licences/$package"
  done
  if [[ -e $1/libexec/backstay/backstay-burn-cuda ]]; then install_cuda_licence "$folder/licences/cuda"; fi
}

# NVIDIA's installers leave it at the toolkit's top or under /usr/share/doc, and its wheels in their metadata.
install_cuda_licence() {
  local toolkit file
  toolkit=$(dirname "$(sed -n 's/^CUDAToolkit_BIN_DIR:[A-Z]*=//p' build/CMakeCache.txt)")
  for file in "$toolkit"/{EULA.txt,LICENSE} "$toolkit"/*/nvidia_cuda_runtime*/licenses/License.txt \
    /usr/share/doc/{cuda-cudart-*,nvidia-cuda-dev}/copyright; do
    [[ ! -f $file ]] || { install -m644 "$file" "$1" && return; }
  done
  echo "backstay-burn-cuda holds NVIDIA's runtime, whose licence was not found. Copy it to $toolkit/EULA.txt," \
    "or leave the program out: cmake -B build -DBACKSTAY_CUDA=OFF" >&2
  return 1
}
