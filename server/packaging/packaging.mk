.PHONY: deb

TEST_PACKAGES += dpkg-dev systemd

deb: build/clerkd build/clerk
	@.ci/install-packages dpkg-dev
	server/packaging/build-deb
