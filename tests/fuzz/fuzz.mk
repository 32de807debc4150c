# `make fuzz` runs each libFuzzer target, fuzz_NAME.c, for FUZZ_SECONDS; `make fuzz-NAME` runs one.
# seeds/NAME holds its first inputs. What it finds, and any input that fails, goes to build/fuzz.

FUZZ_SECONDS ?= 600
FUZZ_PACKAGES = clang libclang-rt-dev
FUZZ_NAMES = $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_FLAGS = -g $(SANITIZE)
FUZZ_SOURCES = tests/fuzz/checks.c \
	$(filter $(addprefix server/,base/% column/% codecs/% ingest/% protocol/% ops/expression/%),$(SOURCES))
FUZZ_OBJECTS = $(FUZZ_SOURCES:%.c=build/fuzz/%.o)
FUZZ_PROGRAMS = $(FUZZ_NAMES:%=build/fuzz/fuzz_%)

.PHONY: fuzz fuzz-packages $(FUZZ_NAMES:%=fuzz-%)

fuzz: $(FUZZ_NAMES:%=fuzz-%)

fuzz-packages: build-packages
	@.ci/install-packages $(FUZZ_PACKAGES)

$(FUZZ_NAMES:%=fuzz-%): fuzz-%: build/fuzz/fuzz_%
	@mkdir -p build/fuzz/corpus/$*
	$< -max_total_time=$(FUZZ_SECONDS) -timeout=30 -verbosity=0 -print_funcs=0 \
		-print_final_stats=1 -artifact_prefix=build/fuzz/$*- \
		build/fuzz/corpus/$* $(wildcard tests/fuzz/seeds/$*)

$(FUZZ_PROGRAMS): build/fuzz/%: build/fuzz/tests/fuzz/%.o $(FUZZ_OBJECTS) build/fuzz/rest.a
	clang $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

# The parsers refer to layers that no target reaches, so those need no instrumented build.
build/fuzz/rest.a: $(patsubst %.c,build/release/%.o,$(filter-out \
		server/main.c $(FUZZ_SOURCES),$(SOURCES))) build/embedded.o
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

build/fuzz/%.o: %.c | fuzz-packages
	@mkdir -p $(@D)
	clang $(C_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

-include $(FUZZ_OBJECTS:.o=.d) $(FUZZ_NAMES:%=build/fuzz/tests/fuzz/fuzz_%.d)
