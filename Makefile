define HELP
make              builds build/clerkd and build/clerk
make run          builds, and serves on localhost:8470
make install      copies what make built to PREFIX, $(PREFIX); as a rule it needs sudo
make uninstall    removes that again, and leaves your data
make deb          builds a Debian package
make wheel        builds the Python package
make cluster      runs NATS, a front and two workers on this machine
make test         runs the tests; docs/contributing.md lists the slower ones
make lint         checks the source
make format       formats the source
make bench        measures, beside its peers; SUITES="reduce sets" picks some
make clean        removes build/

A target that lacks Debian packages names them, and installs them with sudo.
V=1 shows each command. -j1 builds on one core, where the default is all.
endef

PREFIX ?= /usr/local
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

# Tells of progress, except under `make -s`.
SAY := $(if $(findstring s,$(firstword -$(MAKEFLAGS))),:,echo)

# Several goals, as in `make clean all`, must run in turn. A -j on the command line overrules this.
ifeq ($(MAKELEVEL)$(word 2,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif
MAKEFLAGS += --no-print-directory
ifndef V
.SILENT:
endif

BUILD_PACKAGES = gcc libc6-dev libmicrohttpd-dev libcjson-dev libsqlite3-dev ocl-icd-opencl-dev \
	pocl-opencl-icd zlib1g-dev libxxhash-dev librandom123-dev libnats-dev libcurl4-openssl-dev \
	libunistring-dev libzstd-dev libzip-dev curl
TEST_PACKAGES = openssl zstd python3-numpy python3-pytest python3-pytest-xdist python3-hypothesis \
	python3-pip
LINT_PACKAGES = clang-format clang-tidy shellcheck python3-venv

# CI sets WERROR=-Werror. Elsewhere a newer compiler's warning must not stop the build.
C_FLAGS = -std=gnu11 -D_GNU_SOURCE -DCL_TARGET_OPENCL_VERSION=120 -Iserver -Ikernels -pthread \
	-Wall -Wextra -Wno-missing-field-initializers -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
LIBRARIES = -lmicrohttpd -lcjson -lsqlite3 -lOpenCL -lnats -lcurl -lxxhash -lunistring -lz -lzstd -lzip -lm
SANITIZE = -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

SOURCES = $(filter-out server/codecs/arrow/%,$(wildcard server/*.c server/*/*.c server/*/*/*.c))
EMBEDDED = schema.sql $(wildcard server/store/*.sql) $(wildcard kernels/*.cl kernels/*/*.cl kernels/shared/*.h)

.PHONY: all help run test test-large test-system soak lint format install uninstall clean
.PHONY: build-packages test-packages lint-packages
.DELETE_ON_ERROR:

all: build/clerkd build/clerk

help:
	@: $(info $(HELP))

# Sources are compiled in their order, so every 25th tells how far the build is.
$(foreach source,$(SOURCES),$(eval counted += $(source))$(eval place.$(source) := $(words $(counted))))
PROGRESS = $(if $(filter 1 %00 %25 %50 %75,$(place.$<)),$(SAY) "Compiling $1: $(place.$<) of $(words $(SOURCES))")

# $(call variant,FOLDER,BINARY,FLAGS): the daemon, built one way.
define variant
$(1)/%.o: %.c | build-packages
	@mkdir -p $$(@D)
	@$$(call PROGRESS,$(notdir $(2)))
	$$(CC) $$(C_FLAGS) $$(CPPFLAGS) $$(CFLAGS) $(3) -MMD -MP -c $$< -o $$@
$(2): $$(SOURCES:%.c=$(1)/%.o) build/embedded.o
	$$(CC) -pthread $$(CFLAGS) $(3) $$(LDFLAGS) $$^ $$(LIBRARIES) -o $$@
	@$$(SAY) Built $$@
-include $$(SOURCES:%.c=$(1)/%.d)
endef

$(eval $(call variant,build/release,build/clerkd,))
$(eval $(call variant,build/asan,build/clerkd-asan,$(SANITIZE)))
$(eval $(call variant,build/tsan,build/clerkd-tsan,-O1 -fsanitize=thread))

build/embedded.o: server/base/embed.sh $(EMBEDDED) | build-packages
	@mkdir -p $(@D)
	server/base/embed.sh $(EMBEDDED) | $(CC) -c -x assembler - -o $@

build-packages:
	@.ci/install-packages $(BUILD_PACKAGES)
test-packages: build-packages
	@.ci/install-packages $(TEST_PACKAGES)
	@.ci/install-packages --if-offered oclgrind
lint-packages: test-packages
	@.ci/install-packages $(LINT_PACKAGES)

# Installing these packages would start their services, so they are only unpacked.
build/nats-server build/beanstalkd build/nginx: | build-packages
	@mkdir -p $@.unpacked
	@if found=$$(PATH="$$PATH:/usr/sbin" command -v $(@F)); then ln -sf "$$found" $@; else \
		cd $@.unpacked && mkdir -p lists/partial && \
		apt="apt-get -qq -o Dir::State::Lists=$$PWD/lists -o Dir::Cache=$$PWD" && \
		{ apt-get -qq download $(@F) 2>/dev/null || \
			{ $$apt update && $$apt download $(@F); }; } && \
		dpkg-deb -x $(@F)_*.deb . && install usr/*bin/$(@F) ..; fi
	@rm -rf $@.unpacked

run: all
	@$(SAY) "Starting clerkd; Ctrl-C stops it. In another terminal, try: build/clerk devices"
	build/clerkd

build/%.so: tests/support/%.c | build-packages
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $(CFLAGS) -shared -fPIC $< -o $@

# The tests of tables compare with DuckDB, which Debian lacks. A Python that has its own needs none.
build/duckdb/ready: | test-packages
	$(PYTHON) -c 'import duckdb' 2>/dev/null || \
		$(PYTHON) -m pip install --quiet --no-deps --only-binary :all: --upgrade --target $(@D) duckdb==2.0.1
	@mkdir -p $(@D) && touch $@

PYTEST = $(PYTHON) -m pytest -n auto --maxprocesses 4 --dist loadfile
LARGE_TESTS = $(wildcard tests/*/test_*large.py)

test test-large: build/clerkd build/clerkd-asan build/faults.so build/pretend.so \
		build/duckdb/ready test-packages
test:
	$(PYTEST) tests $(addprefix --ignore ,tests/system $(LARGE_TESTS))
test-large:
	$(PYTEST) $(LARGE_TESTS)

# The slower tests of the product as a whole, each of which needs some large tool.
test-system: build/clerkd build/clerkd-asan build/clerkd-tsan build/nginx build/duckdb/ready \
		build/one_call_at_a_time.so build/pretend.so test-packages
	$(PYTEST) tests/system \
		$(patsubst %,--ignore tests/system/test_%.py,python_frames arrow_frames examples)

soak: build/clerkd test-packages
	PYTHONPATH=tests/support $(PYTHON) tests/system/soak.py $(SOAK_FLAGS)

# This compiles nothing, or sudo would leave root's files in build/. Through a variable, make does
# not take the question for a part of this build.
IS_BUILT = MAKEFLAGS= $(MAKE) --question --no-print-directory --old-file=build-packages
install: | $(filter all,$(MAKECMDGOALS))
	@$(IS_BUILT) build/clerkd build/clerk $(wildcard build/arrow/clerkd-arrow) || \
		{ echo "The programs are not built, or older than their source. Run make first, without sudo." >&2; exit 1; }
	install -D -t "$(DESTDIR)$(PREFIX)/bin" build/clerkd build/clerk
	[ ! -e build/arrow/clerkd-arrow ] || { $(INSTALL_ARROW); }
	@$(SAY) "Installed clerkd and clerk in $(DESTDIR)$(PREFIX)/bin"

uninstall:
	rm -f "$(DESTDIR)$(PREFIX)/bin/clerkd" "$(DESTDIR)$(PREFIX)/bin/clerk"
	$(UNINSTALL_ARROW)
	@$(SAY) "Removed clerkd and clerk from $(DESTDIR)$(PREFIX). Jobs and arrays stay in their data folder."

clean:
	rm -rf build

# Debian 12 has no ruff, so the Python checkers come from PyPI.
build/lint-tools/ready: | lint-packages
	$(PYTHON) -m venv --system-site-packages $(@D)
	$(@D)/bin/pip install --quiet ruff==0.6.9 mypy==1.11.2
	touch $@

FORMATTED = $(shell find $(wildcard server kernels clients tests) \
	-name '*.[ch]' -o -name '*.cl' -o -name '*.cu' -o -name '*.cpp')
TIDIED = $(filter %.c,$(FORMATTED))
TYPED = $(shell find $(wildcard server clients) -name '*.py')
SHELL_SCRIPTS = $(shell grep -rlIE '^\#!/.*\b(ba)?sh$$' .ci server clients tests --exclude='*.py')

lint: build/clerkd build/lint-tools/ready $(TIDIED:%=build/tidy/%.ok)
	.ci/check-layers
	@.ci/check-tangles $(SOURCES:%.c=build/release/%.o)
	shellcheck $(SHELL_SCRIPTS)
	clang-format --dry-run --Werror $(FORMATTED)
	build/lint-tools/bin/ruff check .
	build/lint-tools/bin/ruff format --check .
	$(if $(TYPED),build/lint-tools/bin/mypy --strict $(TYPED))

build/tidy/%.ok: % .clang-tidy $(filter %.h,$(FORMATTED)) | lint-packages
	clang-tidy --quiet $< -- $(C_FLAGS) -Werror
	@mkdir -p $(@D) && touch $@

format: build/lint-tools/ready
	clang-format -i $(FORMATTED)
	build/lint-tools/bin/ruff format .

include clients/clients.mk
include server/codecs/arrow/arrow.mk
include server/packaging/packaging.mk
include tests/bench/bench.mk
include tests/system/cluster/cluster.mk
include tests/fuzz/fuzz.mk
include server/dashboard/dashboard.mk
