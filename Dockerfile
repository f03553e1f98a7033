# docker build --tag regrant .
# docker run --rm --env DATABASE_URL --volume "$PWD:/policy:ro" regrant plan
# docker run --rm --entrypoint regrant-operator regrant crd
ARG BUILD_IMAGE=rust:1-bookworm
# It has the C library and the CA certificates, and no shell.
ARG RUN_IMAGE=gcr.io/distroless/cc-debian12:nonroot

FROM ${BUILD_IMAGE} AS build
WORKDIR /source
COPY . .
# One command for both programs builds what they share once.
RUN cargo build --release --locked --package regrant --package regrant-operator

FROM ${RUN_IMAGE}
COPY --from=build /source/target/release/regrant /source/target/release/regrant-operator /usr/local/bin/
WORKDIR /policy
ENTRYPOINT ["/usr/local/bin/regrant"]
CMD ["--help"]
