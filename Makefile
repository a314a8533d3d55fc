# `make help` lists the targets. Each installs what it needs.

BUILD_PACKAGES := ca-certificates ccache clang-19 cmake ethtool g++ ibverbs-providers iproute2 \
	libbpf-dev libcli11-dev libelf-dev libgtest-dev libibverbs-dev libnghttp2-dev libprotozero-dev \
	libssl-dev mininet ninja-build nlohmann-json3-dev openssl pkg-config procps pybind11-dev \
	python3-dev python3-venv
TEST_PACKAGES := binutils bpftool busybox-static clang-format-19 clang-tidy-19 etcd-client gcc git \
	iputils-ping kmod libclang-rt-19-dev protobuf-compiler qemu-system-x86 spin systemd tcpdump \
	tshark $(if $(shell command -v go),,golang-go)

JOBS := $(shell nproc)
VENV := build/venv/bin
SANITIZED := build/sanitized
PREFIX ?= /usr/local
HAVE_BMV2 := $(shell command -v p4c-bm2-ss >/dev/null && command -v simple_switch_grpc)
FUZZ_SECONDS ?= 60
CMAKE := cmake -G Ninja --log-level=WARNING \
	-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19
IN_TURN = $(MAKE) --no-print-directory
OVERLAPPED = $(IN_TURN) -j2 OVERLAP=1
sources = $(shell find . -path ./build -prune -o -type f \( $(1) \) -print)
simulate_others = for protocol in raft chain abd allconcur; do \
	build/bin/stampede-sim --protocol $$protocol --jobs $(JOBS) $(1) || exit; done
C_SOURCES = $(call sources,-name '*.c' -o -name '*.cc' -o -name '*.h')
GO_SOURCES = $(call sources,-name '*.go')

# A user with no home to write in still needs somewhere for the compilers' caches.
ifneq ($(shell test -w "$$HOME" && echo writable),writable)
export CCACHE_DIR := $(CURDIR)/build/ccache
export GOCACHE := $(CURDIR)/build/go/cache
export GOPATH := $(CURDIR)/build/go
endif

# So that a copy of the checkout, such as the one that tests the wheel, compiles nothing again.
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR ?= 1
export CCACHE_DEPEND ?= 1

# Ninja uses every core itself, and two of them must never share a tree.
ifndef OVERLAP
.NOTPARALLEL:
endif
.PHONY: all install wheel demo test test-rdma soak fuzz bench lint style tidy format clean help \
	packages test-packages tools everything sanitized unit-test sanitized-test simulate system-test \
	natives checker etcd sanitized-simulate idle-work

all: build/build.ninja build/bin/stampede-control  ## Build build/bin/stampede and the programs behind it
	ninja -C build programs
	@$(VENV)/python -m compileall -q controlplane topologies  # Even with PYTHONDONTWRITEBYTECODE.

install: build/build.ninja  ## Install the programs, C++ libraries and CMake package under PREFIX
	ninja -C build programs development
	cmake --install build --prefix $(abspath $(PREFIX))

wheel: build/bin/stampede-control  ## Build a wheel, in build/dist
	$(VENV)/python -m pip wheel --disable-pip-version-check --no-deps -w build/dist .

demo: all  ## Start a cluster, run a workload with and without the sequencer, and clean up
	@$(VENV)/python scripts/demo.py

# No core idles: apt and pip work while C++ compiles, and what only computes, and so cannot fail for
# being slow, takes the time that the system tests spend waiting.
test: packages  ## All that CI runs
	+@$(OVERLAPPED) natives style checker
	+@$(IN_TURN) unit-test
	+@$(OVERLAPPED) -o everything system-test idle-work
	+@$(IN_TURN) sanitized-test

idle-work:
	@MAKEFLAGS= OVERLAP= nice -n 19 make -o everything -o all -o tools \
		simulate sanitized-simulate tidy >build/idle-work.log 2>&1; \
		status=$$?; cat build/idle-work.log; exit $$status

test-rdma: everything  ## The end-to-end tests over Soft-RoCE, in a QEMU guest if need be
	$(VENV)/python -m stampede_topologies.guest $(VENV)/python -m pytest -v --timeout 1800 \
		$$(grep -l rdma tests/e2e/test_*.py) -k 'rdma-xdp or rdma-none or test_rdma'

soak: everything fuzz  ## The long runs: 100,000 simulations, all models, minutes of load
	build/bin/stampede-sim --seeds 100000 --jobs $(JOBS) --require-coverage
	$(call simulate_others,--seeds 20000 --require-coverage)
	$(VENV)/pytest -m soak --timeout 14400

fuzz: sanitized  ## Run each fuzz target for FUZZ_SECONDS
	tests/fuzz/run $(SANITIZED) -max_total_time=$(FUZZ_SECONDS)

bench: all etcd build/venv/bench-installed  ## Measure the targets; ARGS are passed to `python -m bench`
	ninja -C build stampede-echo no-crypto
	$(VENV)/python -m bench $(or $(ARGS),run)

lint: style tidy  ## Check formatting, types and likely bugs

style: tools
	$(VENV)/ruff format --check .
	$(VENV)/ruff check .
	$(VENV)/mypy
	@clang-format-19 --dry-run --Werror $(C_SOURCES)
	@gofmt -d $(GO_SOURCES) | { ! grep .; }
	cd tests/porcupine && go vet .

tidy: tools all
	$(VENV)/python scripts/tidy.py build $(JOBS)

format: tools  ## Rewrite the sources in the project's format
	$(VENV)/ruff check --fix-only .
	$(VENV)/ruff format .
	@clang-format-19 -i $(C_SOURCES)
	@gofmt -w $(GO_SOURCES)

unit-test: everything  ## The C++ unit tests
	ctest --test-dir build -j $(JOBS) --output-on-failure

sanitized-test: sanitized  ## The same under ASan and UBSan, with a little fuzzing
	ctest --test-dir $(SANITIZED) -j $(JOBS) --output-on-failure
	tests/fuzz/run $(SANITIZED)

sanitized-simulate: sanitized
	$(SANITIZED)/bin/stampede-sim --seeds 100 --jobs $(JOBS)

simulate: everything  ## A slice of the simulator's seeds
	build/bin/stampede-sim --seeds 1000 --jobs $(JOBS) --require-coverage
	$(call simulate_others,--seeds 100)

system-test: everything  ## The Python tests, with real clusters; ARGS are passed to pytest
ifdef HAVE_BMV2
	$(VENV)/python -c 'from stampede.sequencers import bmv2; bmv2.pipeline()'  # Once, for all workers.
endif
	$(VENV)/pytest -n $$(($(JOBS) + 1)) --maxprocesses 6 --dist loadfile --durations 15 $(ARGS)

clean:  ## Remove all that was built
	rm -rf build

help:
	@sed -n 's/^\([a-z-]*\):.*## /\1\t/p' Makefile | expand -t 16

everything: tools all natives checker

natives: build/build.ninja
	ninja -C build

# The oracle of the gateway's tests and the benchmark's peer. Debian's etcd is too old for either.
export PATH := $(PATH):$(CURDIR)/build/tools
build/tools/etcd: tests/etcd/go.mod
	cd tests/etcd && go=$$(../../scripts/recent-go ../../build/go) && \
		"$$go" build -buildvcs=false -o ../../$@ go.etcd.io/etcd/server/v3

etcd: test-packages
	@command -v etcd >/dev/null || $(IN_TURN) build/tools/etcd

checker: test-packages etcd
	cd tests/porcupine && go build -buildvcs=false -o ../../build/bin/check-history .

sanitized: test-packages
	$(CMAKE) -B $(SANITIZED) -DSTAMPEDE_SANITIZE=ON -DSTAMPEDE_FUZZ=ON
	ninja -C $(SANITIZED) unit-tests fuzzers stampede-sim

packages:
	@scripts/install-packages $(BUILD_PACKAGES)

test-packages:
	@scripts/install-packages $(BUILD_PACKAGES) $(TEST_PACKAGES)

tools: test-packages build/venv/tools-installed

build/build.ninja: | packages
	$(CMAKE) -B build

# Mininet lives in the system's Python, so the virtualenv is built on that one and sees its packages.
build/bin/stampede-control: pyproject.toml | packages
	/usr/bin/python3 -m venv --system-site-packages build/venv
	$(VENV)/python -m pip install -q --disable-pip-version-check -e '.$(if $(HAVE_BMV2),[p4])'
	mkdir -p build/bin
	ln -sf ../venv/bin/stampede-control $@
	touch $@

build/venv/tools-installed: pyproject.toml | build/bin/stampede-control
	$(VENV)/python -m pip install -q --disable-pip-version-check -e '.[dev]'
	touch $@

build/venv/bench-installed: pyproject.toml | build/bin/stampede-control
	$(VENV)/python -m pip install -q --disable-pip-version-check -e '.[bench]'
	touch $@
