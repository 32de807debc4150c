.PHONY: deb packaging-packages test-first-run

test-system: all packaging-packages
packaging-packages: test-packages
	@.ci/install-packages dpkg-dev systemd

deb: build/clerkd build/clerk
	@.ci/install-packages dpkg-dev
	server/packaging/build-deb

test-first-run: test-packages
	@.ci/install-packages debootstrap git
	$(PYTHON) -m pytest -x tests/system/first_run.py
