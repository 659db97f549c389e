# A stand-in for ClickHouse's image. From the top of the repository:
#   docker build -f docker/Dockerfile -t stoa .
#   docker run -p 127.0.0.1:8123:8123 -e CLICKHOUSE_PASSWORD=... -v stoa-data:/var/lib/clickhouse stoa

FROM mambaorg/micromamba:2 AS micromamba

# Debian 12 has the libraries that Stoa links, but its compiler and CMake are too old.
FROM debian:12-slim AS toolchain
WORKDIR /stoa
COPY tools/install-packages tools/debian-packages.txt tools/
RUN tools/install-packages toolchain && tools/install-packages build
COPY --from=micromamba /bin/micromamba /usr/local/bin/
# Without its dependencies, the compiler brings no C library of its own, and so uses Debian's.
RUN micromamba create --yes --quiet --prefix /opt/gcc --channel conda-forge --no-deps \
      gcc_impl_linux-64=16 gxx_impl_linux-64=16 libgcc-devel_linux-64=16 libstdcxx-devel_linux-64=16 \
      binutils_impl_linux-64 ld_impl_linux-64 libgcc libstdcxx \
    && micromamba create --yes --quiet --prefix /opt/cmake --channel conda-forge cmake=4.4 \
    && ln -s /opt/cmake/bin/cmake /usr/local/bin/ \
    && printf '#!/bin/sh\nexec /opt/gcc/bin/x86_64-conda-linux-gnu-g++ --sysroot=/ "$@"\n' > /usr/local/bin/c++ \
    && chmod +x /usr/local/bin/c++

FROM toolchain AS build
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY configs configs
COPY cmake cmake
COPY include include
COPY src src
RUN cmake --preset release -DSTOA_TESTS=OFF && cmake --build --preset release && cmake --install build --strip

FROM debian:12-slim
COPY tools/install-packages tools/debian-packages.txt /tmp/tools/
# The folders are open to all, as in ClickHouse's image, so that `docker run --user` can name anybody.
RUN groupadd --gid 101 clickhouse \
    && useradd --system --uid 101 --gid 101 --home-dir /var/lib/clickhouse clickhouse \
    && /tmp/tools/install-packages runtime && /tmp/tools/install-packages container \
    && rm -rf /tmp/tools /var/lib/apt/lists/* \
    && install -d -o 101 -g 101 -m 777 /var/lib/clickhouse /var/log/clickhouse-server /etc/clickhouse-server/users.d \
    && mkdir /docker-entrypoint-initdb.d \
    && for name in clickhouse clickhouse-client clickhouse-local clickhouse-server; do \
         ln -s /usr/local/bin/stoa /usr/bin/$name; \
       done
COPY docker/etc /etc/clickhouse-server
COPY docker/entrypoint.sh docker/healthcheck.sh /
COPY --from=build /usr/local/bin/stoa /usr/local/bin/stoa
ENV LANG=C.UTF-8 TZ=UTC CLICKHOUSE_CONFIG=/etc/clickhouse-server/config.xml
USER 101:101
WORKDIR /var/lib/clickhouse
VOLUME /var/lib/clickhouse
EXPOSE 8123 9000 9004 9009
HEALTHCHECK --interval=5s --timeout=5s --start-period=10m CMD ["/healthcheck.sh"]
ENTRYPOINT ["/entrypoint.sh"]
