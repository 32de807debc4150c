# `make cluster` runs a local cluster; `make test-network` cuts one up, in network namespaces.

.PHONY: cluster cluster-packages test-network

cluster: build/clerkd build/nats-server
	@tests/system/cluster/local.sh build/cluster

test-system bench: build/nats-server
test-system: cluster-packages

cluster-packages: test-packages
	@.ci/install-packages openssl

test-network: build/clerkd build/clerkd-asan build/nats-server test-packages
	@.ci/install-packages iproute2
	$(PYTHON) -m pytest tests/system/cluster/network.py
