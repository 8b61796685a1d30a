# From the top of the repository: docker build -f samples/zone/deploy/Dockerfile -t hecaton-zone .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --locked --release -p hecaton-zone --no-default-features --features postgres

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /data
COPY --from=build /source/target/release/zone /usr/local/bin/zone
USER 1000:1000
WORKDIR /data
ENV ZONE_DATA=/data ZONE_LISTEN=0.0.0.0:4433 ZONE_LOG=json
EXPOSE 4433/udp
ENTRYPOINT ["zone"]
CMD ["serve"]
