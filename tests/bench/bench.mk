# The peers: NAME.cpp uses Boost.Compute, and NAME.cu is built only where there is an nvcc.

BENCH_PACKAGES = g++ libboost-dev wrk python3-pandas python3-venv
PEER_SOURCES = $(wildcard tests/bench/*.cpp $(if $(shell command -v nvcc),tests/bench/*.cu))
PEER_HEADERS = $(wildcard tests/bench/*.hpp)
PEERS = $(patsubst tests/bench/%,build/peers/%,$(basename $(PEER_SOURCES)))
NVCC_FLAGS ?= -arch=native

.PHONY: bench bench-packages

bench: build/clerkd build/beanstalkd $(PEERS) build/bench-tools/ready
	build/bench-tools/bin/python tests/bench/bench.py $(SUITES)

bench-packages: test-packages
	@.ci/install-packages $(BENCH_PACKAGES)

# pyarrow 17 imports beside Debian 12's NumPy 1.
build/bench-tools/ready: tests/bench/bench.mk | bench-packages
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install --quiet duckdb faiss-cpu==1.8.0.post1 pyarrow==17.0.0 tpchgen-cli==4.0.0 \
		$(if $(shell command -v nvidia-smi),torch)
	touch $@

build/peers/%: tests/bench/%.cpp $(PEER_HEADERS) | bench-packages
	@mkdir -p $(@D)
	$(CXX) -O2 -std=c++17 -DCL_TARGET_OPENCL_VERSION=120 $< -lOpenCL -o $@

build/peers/%: tests/bench/%.cu $(PEER_HEADERS)
	@mkdir -p $(@D)
	nvcc -O3 -std=c++17 $(NVCC_FLAGS) $< -o $@
