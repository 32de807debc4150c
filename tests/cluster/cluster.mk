# `make cluster` runs a local cluster; `make test-network` cuts one up, in network namespaces.

.PHONY: cluster cluster-packages test-network

cluster: build/clerkd build/nats-server
	@tests/cluster/local.sh build/cluster

test-system bench: build/nats-server
test-system: cluster-packages

cluster-packages: test-packages
	@.ci/install-packages openssl

test-network: build/clerkd build/clerkd-asan build/nats-server test-packages
	@.ci/install-packages iproute2
	$(PYTHON) -m pytest tests/cluster/network.py

# Installing Debian's package would start a service, so it is only unpacked.
build/nats-server: | build-packages
	@mkdir -p $@.unpacked
	@if found=$$(PATH="$$PATH:/usr/sbin" command -v nats-server); then ln -sf "$$found" $@; else \
		cd $@.unpacked && mkdir -p lists/partial && \
		apt="apt-get -qq -o Dir::State::Lists=$$PWD/lists -o Dir::Cache=$$PWD" && \
		{ apt-get -qq download nats-server 2>/dev/null || \
			{ $$apt update && $$apt download nats-server; }; } && \
		dpkg-deb -x nats-server_*.deb . && install usr/sbin/nats-server ..; fi
	@rm -rf $@.unpacked
