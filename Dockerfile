# grade with g++ and nvcc. docs/install.md shows how to run it.
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /usr/local

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates g++ openssh-client \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/bin/grade /usr/local/bin/grade
ENV GRADE_CACHE=/var/cache/grade
# doctor fetches nvcc and runs only a program of its own. The cache stays readable for any --user.
RUN grade doctor --backend sim --allow-uncontained && chmod -R a+rX "$GRADE_CACHE"
WORKDIR /hand-in
ENTRYPOINT ["grade"]
