# docs/install.md says how to run the image.

# The Makefile installs what the build needs. The .deb names what the daemon needs, and carries
# Apache Arrow's libraries.
FROM debian:bookworm-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make deb

FROM debian:bookworm-slim
COPY --from=build /src/build/clerkd_*.deb /tmp/
# The user has a fixed number, so that a volume outlives any one image.
RUN useradd --uid 8470 --user-group --home-dir /data --shell /usr/sbin/nologin clerkd \
    && install -d -m 700 -o clerkd -g clerkd /data \
    && apt-get update \
    && apt-get install -y --no-install-recommends /tmp/clerkd_*.deb curl \
    && rm -rf /tmp/clerkd_*.deb /var/lib/apt/lists/*
# `--gpus all` brings NVIDIA's library, but not the file that names it to OpenCL.
RUN echo libnvidia-opencl.so.1 >/etc/OpenCL/vendors/nvidia.icd
COPY server/packaging/container-start /usr/local/bin/

ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
ENV CLERKD_LISTEN=0.0.0.0:8470 CLERKD_DATA=/data XDG_CACHE_HOME=/data/cache
USER 8470:8470
VOLUME /data
EXPOSE 8470
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD curl -fsSk --noproxy '*' "http${CLERKD_TLS_CERT:+s}://127.0.0.1:${CLERKD_LISTEN##*:}/health"
ENTRYPOINT ["container-start"]
