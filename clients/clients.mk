# The command-line client, which shares the daemon's exact JSON, and the Python package.

CLERK_SOURCES = $(wildcard clients/clerk/*.c) \
	$(addprefix server/base/,bytes.c clock.c dtype.c error.c utf8.c) \
	$(addprefix server/codecs/,json.c json_parse.c json_write.c number.c)
CLERK_LIBRARIES = -lcurl -lcjson -lunistring -lm

build/clerk: $(CLERK_SOURCES:%.c=build/release/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLERK_LIBRARIES) -o $@
	@$(SAY) Built $@
build/clerk-asan: $(CLERK_SOURCES:%.c=build/asan/%.o)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ $(CLERK_LIBRARIES) -o $@
-include $(wildcard build/*/clients/clerk/*.d)

.PHONY: client-packages
test-system: build/clerk build/clerk-asan client-packages
client-packages: test-packages
	@.ci/install-packages git python3-pip python3-venv

# pyarrow does not import beside Debian 12's NumPy 1, so the tests of data frames have their own
# Python. The client's other tests run there too, to try it with NumPy 2.
build/frame-tools/ready: clients/clients.mk | client-packages
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet numpy==2.4.6 pandas==3.1.2 polars==2.2.0 pyarrow==27.0.0 \
		duckdb==2.0.1 tpchgen-cli==4.0.0 faiss-cpu==1.16.1 rdkit==2026.9.3 \
		pytest==9.2.0 hypothesis==6.177.3
	touch $@

.PHONY: test-frames
test-system: test-frames
test-frames: build/clerkd build/frame-tools/ready
	build/frame-tools/bin/pytest tests/system/test_python_frames.py tests/system/test_python_client.py \
		tests/system/test_match_peers.py

.PHONY: test-examples
test-system: test-examples
test-examples: all build/frame-tools/ready build/nats-server build/web-tools/usr/bin/promtool
	@.ci/install-packages sqlite3
	build/frame-tools/bin/pytest tests/system/test_examples.py

.PHONY: wheel
wheel:
	@.ci/install-packages python3-pip
	$(PYTHON) -m pip wheel --quiet --no-deps --wheel-dir build ./clients/python
	@$(SAY) Built build/clerkd-*.whl
