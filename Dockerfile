# docker build --tag regrant .
# docker run --rm --env DATABASE_URL --volume "$PWD:/policy:ro" regrant plan
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path cli --root /installed

# It has the C library and the CA certificates, and no shell.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /installed/bin/regrant /usr/local/bin/regrant
WORKDIR /policy
ENTRYPOINT ["/usr/local/bin/regrant"]
CMD ["--help"]
