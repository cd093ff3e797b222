# docker build -t paddock .
# docker build -t paddock:cuda --build-arg PADDOCK_BUILD=cuda .
#
# The CUDA libraries come from conda-forge, and the driver from the node's container runtime.
FROM debian:12-slim AS base
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates tzdata \
 && rm -rf /var/lib/apt/lists/*

FROM base AS build
RUN apt-get update && apt-get install --yes --no-install-recommends curl
WORKDIR /opt/paddock
COPY . .
ARG PADDOCK_BUILD=""
RUN PADDOCK_BUILD=$PADDOCK_BUILD ./run build \
 && scripts/collect_runtime.sh "build${PADDOCK_BUILD:+-$PADDOCK_BUILD}" /runtime

FROM base
COPY --from=build /runtime /
RUN useradd --uid 65532 --user-group --home-dir /data --no-create-home paddock \
 && install -d -o paddock -g paddock -m 700 /data
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
# All that Paddock writes follows HOME, which a pod with a read-only root points at its volume.
# GKE mounts NVIDIA's driver at /usr/local/nvidia, and leaves it to the image to look there.
ENV HOME=/data \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    PATH=/usr/local/nvidia/bin:$PATH \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility
EXPOSE 8470
ENTRYPOINT ["paddock"]
CMD ["serve", "--host=0.0.0.0"]
