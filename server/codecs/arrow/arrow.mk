# clerkd-arrow, which reads and writes Parquet and Arrow. Debian has no Arrow, so the libraries come
# from the Arrow project's own wheel. They need no Python.

BUILD_PACKAGES += g++ python3-pip
CXXFLAGS ?= -O2

ARROW_LIBRARIES = libarrow.so.2700 libparquet.so.2700
ARROW_SOURCES = $(wildcard server/codecs/arrow/*.c) server/codecs/arrow_wire.c \
	server/codecs/number.c $(addprefix server/base/,bytes.c dtype.c error.c utf8.c)
ARROW_OBJECTS = $(ARROW_SOURCES:%.c=build/arrow/objects/%.o) build/arrow/objects/library.o
ARROW_HEADERS = -isystem build/arrow/include

.PHONY: arrow test-arrow

all test test-system test-frames soak bench deb: arrow

# Only a wheel that cannot be had is passed over. A fault in our own source stops the build.
arrow: | build-packages
	@if $(MAKE) build/arrow/fetched; then $(MAKE) build/arrow/clerkd-arrow; else \
		echo "Going on without Parquet and Arrow: pip could not fetch pyarrow. See docs/install.md." >&2; fi

ARROW_FOLDER = "$(DESTDIR)$(PREFIX)/lib/clerkd"
ARROW_FILES = $(ARROW_LIBRARIES) LICENSE.txt NOTICE.txt
INSTALL_ARROW = install -D -t $(ARROW_FOLDER) build/arrow/clerkd-arrow && \
	install -m 644 -t $(ARROW_FOLDER) $(ARROW_FILES:%=build/arrow/%)
UNINSTALL_ARROW = rm -f $(addprefix $(ARROW_FOLDER)/,clerkd-arrow $(ARROW_FILES)) && \
	{ [ ! -d $(ARROW_FOLDER) ] || rmdir --ignore-fail-on-non-empty $(ARROW_FOLDER); }

test-frames: test-arrow
test-arrow: arrow build/clerkd build/clerkd-asan build/frame-tools/ready
	build/frame-tools/bin/pytest tests/system/test_arrow_frames.py

build/arrow/fetched: server/codecs/arrow/requirements.txt
	@$(SAY) "Fetching Apache Arrow's libraries from PyPI into build/, about 60 MB"
	rm -rf build/arrow/wheel
	$(PYTHON) -m pip download --quiet --retries 1 --no-deps --only-binary :all: --python-version 3.11 \
		--platform manylinux_2_28_$$(uname -m) --require-hashes -r $< --dest build/arrow/wheel
	cd build/arrow/wheel && $(PYTHON) -m zipfile -e *.whl . && rm -rf ../include && \
		mv $(addprefix pyarrow/,include $(ARROW_LIBRARIES)) *.dist-info/licenses/*.txt ..
	rm -rf build/arrow/wheel
	touch $@

build/arrow/objects/%.o: %.c build/arrow/fetched
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $(ARROW_HEADERS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

build/arrow/objects/library.o: server/codecs/arrow/library.cpp server/codecs/arrow/library.h build/arrow/fetched
	@mkdir -p $(@D)
	$(CXX) -std=c++20 -Iserver $(ARROW_HEADERS) -Wall -Wextra $(WERROR) $(CPPFLAGS) $(CXXFLAGS) -c $< -o $@

build/arrow/clerkd-arrow: $(ARROW_OBJECTS)
	$(CXX) $(LDFLAGS) $^ $(ARROW_LIBRARIES:%=build/arrow/%) -lcjson -lunistring -Wl,-rpath,'$$ORIGIN' -o $@
	@$(SAY) Built $@

-include $(ARROW_OBJECTS:.o=.d)

ARROW_TIDIED = $(patsubst %,build/tidy/%.ok,$(wildcard server/codecs/arrow/*.c))
$(ARROW_TIDIED): private C_FLAGS += $(ARROW_HEADERS)
$(ARROW_TIDIED): | arrow
