# From the repository's root:
#   docker build -f deploy/docker/Dockerfile -t picket .
# With a folder that holds a package in place of ".", nothing is compiled:
#   ./run package && docker build -f deploy/docker/Dockerfile -t picket build/release/package
# BASE is any Debian 12 or 13 image. A package fits only the release that it was built on.
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN set -e; \
    if [ -x run ]; then ./run package; cd build/release/package; fi; \
    dpkg-deb --extract picket_*.deb /package; \
    dpkg-deb --field picket_*.deb Depends > /package/depends

FROM ${BASE}
COPY --from=build /package/depends /usr/share/picket/
RUN apt-get update -qq \
    && apt-get satisfy -y -qq --no-install-recommends "$(cat /usr/share/picket/depends)" \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 6379 picket \
    && useradd --uid 6379 --gid 6379 --home-dir /data --shell /usr/sbin/nologin picket \
    && install -d -o picket -g picket /data
COPY --from=build /package/usr/share/picket/healthcheck /usr/share/picket/
COPY --from=build /package/usr/share/picket/wait-to-stop /usr/share/picket/
COPY --from=build /package/usr/bin/picket /usr/bin/

# A number, so that Kubernetes can tell that it is not root.
USER 6379:6379
WORKDIR /data
VOLUME /data
EXPOSE 6379 26379
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["/usr/share/picket/healthcheck"]
ENTRYPOINT ["picket"]
CMD ["node"]
