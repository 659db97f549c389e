# From the top of the repository:
#   docker build -f docker/Dockerfile -t stoa .
#   docker run -p 127.0.0.1:8123:8123 -v stoa-data:/var/lib/stoa stoa
# The user `default` has no password, so publish the port only where every client is trusted.

FROM debian:12-slim AS build
WORKDIR /stoa
COPY tools/install-packages tools/debian-packages.txt tools/
RUN tools/install-packages build
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY configs configs
COPY cmake cmake
COPY include include
COPY src src
RUN cmake --preset release -DSTOA_TESTS=OFF && cmake --build --preset release && cmake --install build --strip

FROM debian:12-slim
COPY tools/install-packages tools/debian-packages.txt /tmp/tools/
RUN /tmp/tools/install-packages runtime && rm -rf /tmp/tools /var/lib/apt/lists/* \
    && useradd --system --create-home --home-dir /var/lib/stoa stoa
COPY --from=build /usr/local/bin/stoa /usr/local/bin/stoa
USER stoa
VOLUME /var/lib/stoa
EXPOSE 8123 9000 9004
ENTRYPOINT ["stoa"]
CMD ["server", "--path", "/var/lib/stoa", "--listen-host", "0.0.0.0"]
