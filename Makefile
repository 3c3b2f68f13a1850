# A thin front for the presets in CMakePresets.json. Each target installs what it lacks.
JOBS ?= $(shell nproc)

.PHONY: build python demo test test-sanitize test-threads test-browser test-docs test-python test-python-oldest test-cluster test-gpu drill fuzz lint format docs bench clean

build:
	@tools/install-deps build
	@cmake --preset release --log-level=WARNING >/dev/null
	@cmake --build --preset release --parallel $(JOBS) --target backstay

python:
	@tools/install-python

demo: build
	@build/backstay demo

test: build
	@tools/install-deps nvml
	@cmake --build --preset release --parallel $(JOBS)
	@ctest --preset release --parallel $(JOBS) --progress

test-sanitize:
	@tools/install-deps build clang
	@cmake --preset sanitize --log-level=WARNING >/dev/null
	@cmake --build --preset sanitize --parallel $(JOBS)
	@ctest --preset sanitize --parallel $(JOBS) --progress

test-threads:
	@tools/install-deps build clang
	@cmake --preset threads --log-level=WARNING >/dev/null
	@cmake --build --preset threads --parallel $(JOBS)
	@ctest --preset threads --parallel $(JOBS) --progress

test-browser: build
	@tools/install-deps browser
	@build/venv/bin/pytest -q tests/browser

test-docs: build
	@tools/install-deps docs
	@cmake --build --preset release --parallel $(JOBS) --target backstay-reference
	@build/venv/bin/pytest -q tests/docs

test-python: build python
	@tests/python/run newest

test-python-oldest: build
	@tests/python/run oldest

# The tests mostly wait for daemons, and each file has namespaces of its own, so three files run at once.
test-cluster: build python package test-python-oldest
	@tools/install-deps cluster
	@.venv/bin/python -m pip install --quiet --disable-pip-version-check -r tests/python/requirements.txt
	@cmake --build --preset release --parallel $(JOBS) --target stand_ins
	@cmake --build build/packaging/portable --parallel $(JOBS) --target stand_in_nvml
	@build/venv/bin/pytest -q --numprocesses 3 --dist loadfile tests/cluster

# Root is asked for before the long build, not after it.
drill:
	@[ "$$(id -u)" = 0 ] || { echo "The drill needs root, for its private namespaces: sudo make drill" >&2; exit 2; }
	@$(MAKE) --no-print-directory build python
	@tools/install-deps drill
	@cmake --build --preset release --parallel $(JOBS) --target stand_ins
	@build/venv/bin/python tests/drill

test-gpu: build
	@tests/gpu/run

fuzz:
	@tools/install-deps build clang
	@tests/fuzz/run

lint:
	@tools/install-deps build lint
	@cmake --preset release --log-level=WARNING >/dev/null
	@tools/lint

format:
	@tools/install-deps lint
	@tools/lint --fix

docs: build
	@cmake --build --preset release --parallel $(JOBS) --target backstay-reference
	@build/backstay-reference pages docs/reference

# PARTS names some, as in `make bench PARTS="fleet plan"`. What the drill installs is of use only to root.
bench: build python
	@tools/install-deps bench launchers nvml $$([ "$$(id -u)" != 0 ] || echo drill)
	@cmake --build --preset release --parallel $(JOBS) --target stand_ins backstay_tests
	@build/venv/bin/python bench $(PARTS)

.PHONY: package package-deb package-tar package-tar-arm64 package-wheel package-common package-portable
package: package-deb package-tar package-wheel package-tar-arm64

package-common: build
	@tools/install-deps package
	@cmake --build --preset release --parallel $(JOBS) --target backstay-reference backstay-launcher

package-portable: package-common
	@tools/install-deps portable
	@cmake --preset portable --log-level=WARNING >/dev/null
	@cmake --build build/packaging/portable --parallel $(JOBS) --target backstay-engine backstay-keeper backstay-verbs

package-deb: package-common
	@packaging/deb

package-tar: package-portable
	@packaging/tar x86_64

package-wheel: package-portable
	@tools/install-deps wheel
	@packaging/wheel

package-tar-arm64: package-common
	@tools/install-deps arm64
	@cmake --preset arm64 --log-level=WARNING >/dev/null
	@cmake --build build/packaging/arm64 --parallel $(JOBS) --target backstay backstay-launcher
	@packaging/tar aarch64

clean:
	rm -rf build
