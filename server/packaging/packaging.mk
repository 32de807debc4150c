.PHONY: deb packaging-packages

test-system: packaging-packages
packaging-packages: test-packages
	@.ci/install-packages dpkg-dev systemd

deb: build/clerkd build/clerk
	@.ci/install-packages dpkg-dev
	server/packaging/build-deb
