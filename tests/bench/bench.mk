# The peers: NAME.cpp uses Boost.Compute, and NAME.cu is built only where there is an nvcc.

BENCH_PACKAGES = g++ libboost-dev wrk python3-venv
PEER_SOURCES = $(wildcard tests/bench/*.cpp $(if $(shell command -v nvcc),tests/bench/*.cu))
PEER_HEADERS = $(wildcard tests/bench/*.hpp)
PEERS = $(patsubst tests/bench/%,build/peers/%,$(basename $(PEER_SOURCES)))
NVCC_FLAGS ?= -arch=native

.PHONY: bench bench-packages

bench: build/clerkd build/beanstalkd build/nats-server $(PEERS) build/bench-tools/ready
	build/bench-tools/bin/python tests/bench/bench.py $(SUITES)

bench-packages: test-packages
	@.ci/install-packages $(BENCH_PACKAGES)

# The peers are current releases, so nothing comes from Debian's Python.
build/bench-tools/ready: tests/bench/bench.mk | bench-packages
	$(PYTHON) -m venv --clear $(@D)
	$(@D)/bin/pip install --quiet numpy==2.4.6 pandas==3.1.2 pyarrow==27.0.0 duckdb==2.0.1 \
		faiss-cpu==1.16.1 rdkit==2026.9.3 FPSim2==0.7.4 tpchgen-cli==4.0.0 selenium==4.35.0 \
		$(if $(shell command -v nvidia-smi),torch)
	touch $@

build/peers/%: tests/bench/%.cpp $(PEER_HEADERS) | bench-packages
	@mkdir -p $(@D)
	$(CXX) -O2 -std=c++17 -DCL_TARGET_OPENCL_VERSION=120 $< -lOpenCL -o $@

build/peers/%: tests/bench/%.cu $(PEER_HEADERS)
	@mkdir -p $(@D)
	nvcc -O3 -std=c++17 $(NVCC_FLAGS) $< -o $@
