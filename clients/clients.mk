# The command-line client, which shares the daemon's exact JSON, and the Python package.

BUILD_PACKAGES += libcurl4-openssl-dev

CLERK_SOURCES = $(wildcard clients/clerk/*.c) \
	$(addprefix server/base/,bytes.c clock.c dtype.c error.c utf8.c) \
	$(addprefix server/codecs/,json.c json_write.c number.c)
CLERK_LIBRARIES = -lcurl -lcjson -lunistring -lm

build/clerk: $(CLERK_SOURCES:%.c=build/release/%.o)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(CLERK_LIBRARIES) -o $@
build/clerk-asan: $(CLERK_SOURCES:%.c=build/asan/%.o)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) $^ $(CLERK_LIBRARIES) -o $@
-include $(wildcard build/*/clients/clerk/*.d)

.PHONY: client-packages
test-system: build/clerk build/clerk-asan client-packages
client-packages: test-packages
	@.ci/install-packages git python3-pip python3-venv

.PHONY: wheel
wheel:
	@.ci/install-packages python3-pip
	$(PYTHON) -m pip wheel --no-deps --wheel-dir build ./clients/python
