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

test-cluster: build python test-python-oldest
	@tools/install-deps cluster
	@cmake --build --preset release --parallel $(JOBS) --target stand_ins
	@build/venv/bin/pytest -q tests/cluster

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

bench: build python
	@tools/install-deps bench launchers
	@cmake --build --preset release --parallel $(JOBS) --target stand_ins
	@status=0; for part in fleet node controller run topology place plan; do build/venv/bin/python bench/$$part.py || status=1; done; \
	  .venv/bin/python bench/checkpoint.py || status=1; exit $$status

clean:
	rm -rf build
