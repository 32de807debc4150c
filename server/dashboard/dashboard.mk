# Builds the dashboard and the OpenAPI document into the binary, and gets the tools that check them.

BUILD_PACKAGES += libjs-chart.js
CHART_JS ?= /usr/share/javascript/chart.js/chart.min.js
SCRIPTS = $(wildcard server/dashboard/*.js)
WEB_FILES = $(SCRIPTS) $(wildcard $(addprefix server/dashboard/*.,html css svg)) \
	build/chart.min.js server/http/openapi.json

EMBEDDED += $(WEB_FILES)
build/embedded.o: $(WEB_FILES)

build/chart.min.js: $(wildcard $(CHART_JS)) | build-packages
	@mkdir -p $(@D)
	cp $(CHART_JS) $@

.PHONY: lint-dashboard browser-packages

# TypeScript's compiler checks plain JavaScript too: names, imports, arguments and unused code.
LINT_PACKAGES += node-typescript
lint: lint-dashboard
lint-dashboard: | lint-packages
	tsc --noEmit --allowJs --checkJs --noUnusedLocals --noUnusedParameters --noImplicitReturns \
		--noFallthroughCasesInSwitch --allowUnreachableCode false --skipLibCheck \
		--target es2022 --module es2022 $(SCRIPTS)

bench: browser-packages
test-system: browser-packages build/faults.so build/web-tools/bin/schemathesis \
	build/web-tools/usr/bin/promtool

browser-packages: test-packages
	@.ci/install-packages chromium chromium-driver python3-selenium python3-venv

build/web-tools/bin/schemathesis: | browser-packages
	$(PYTHON) -m venv build/web-tools
	build/web-tools/bin/pip install --quiet schemathesis==4.32.5

# Unpacked, because installing the package would start a Prometheus server.
build/web-tools/usr/bin/promtool: | browser-packages
	@mkdir -p build/web-tools
	cd build/web-tools && { apt-get download -qq prometheus || \
		{ $$([ "$$(id -u)" = 0 ] || echo sudo) apt-get update -qq && apt-get download -qq prometheus; }; } && \
		dpkg-deb --fsys-tarfile prometheus_*.deb | tar -xm ./usr/bin/promtool && rm prometheus_*.deb
