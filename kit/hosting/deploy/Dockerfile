# The server of any hosted game. From the top of the game's crate or workspace:
#     docker build -f PATH/Dockerfile --build-arg GAME=coins -t IMAGE .
FROM rust:1.95-bookworm AS build
# The program's name.
ARG GAME
# More options for `cargo build`. A cluster needs PostgreSQL.
ARG FLAGS="--features hecaton-persistence/postgres"
# The folder that becomes `assets` beside the program, if it exists.
ARG ASSETS=assets
WORKDIR /source
COPY . .
RUN cargo build --locked --release --target-dir target --bin "${GAME:?pass --build-arg GAME=NAME}" $FLAGS \
    && install -D "target/release/$GAME" "/game/$GAME" \
    && if [ "$ASSETS" != assets ] || [ -d assets ]; then cp -RL "$ASSETS" /game/assets; fi \
    && chmod -R a+rX /game

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 1000 -g 1000 /data
COPY --from=build /game /game
USER 1000:1000
# A game finds its assets from the current folder.
WORKDIR /game
ARG GAME
ENV PROGRAM=/game/$GAME GAME_DATA=/data GAME_LISTEN=0.0.0.0:4433 GAME_LOG=json
EXPOSE 4433/udp 4433/tcp
# With `exec`, the game itself gets SIGTERM, and saves.
ENTRYPOINT ["/bin/sh", "-c", "exec \"$PROGRAM\" \"$@\"", "game"]
CMD ["serve"]
