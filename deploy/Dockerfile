# docker build -f deploy/Dockerfile --build-arg CONTROLLER=ram-controller -t ram-controller .

FROM rust:1.95-bookworm AS build
ARG CONTROLLER
WORKDIR /source
COPY . .
# Static for the binary alone: as a global flag it would also reach the procedural macros, which cannot be.
RUN cargo rustc --locked --release --package "${CONTROLLER:?give --build-arg CONTROLLER=NAME}" --bin "$CONTROLLER" \
        -- -C target-feature=+crt-static \
    && mkdir -p /out/bin \
    && cp "target/release/$CONTROLLER" /out/bin/ \
    && ln -s "$CONTROLLER" /out/bin/controller \
    && cp /etc/ssl/certs/ca-certificates.crt /out/

# xtask/src/image.rs makes the same image without Docker, for releases. Change both together.
FROM scratch
ARG CONTROLLER
ARG VERSION
ARG REVISION
ARG SOURCE
LABEL org.opencontainers.image.title=$CONTROLLER \
      org.opencontainers.image.description="$CONTROLLER, one of Hawser's Kubernetes controllers" \
      org.opencontainers.image.version=$VERSION \
      org.opencontainers.image.revision=$REVISION \
      org.opencontainers.image.source=$SOURCE \
      org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /out/ca-certificates.crt /etc/ssl/certs/
# The link is there because an entry point cannot name a build argument without a shell.
COPY --from=build /out/bin/ /usr/local/bin/
ENV PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/controller"]
