# Debian and not Alpine, because the HCL parsers have no musl wheels.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /src
RUN python -m venv --without-pip /opt/stopbox
COPY deploy/requirements.txt ./
RUN pip --python /opt/stopbox install --no-compile --no-deps --only-binary :all: -r requirements.txt
COPY pyproject.toml README.md ./
COPY bot bot
COPY handlers handlers
RUN pip --python /opt/stopbox install --no-compile --no-deps . && pip --python /opt/stopbox check
# The running user cannot write byte code, and a builder may reset the files' times.
RUN python -m compileall -q -j 0 --invalidation-mode unchecked-hash /opt/stopbox/lib

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --user-group --home-dir /data --shell /usr/sbin/nologin stopbox \
    && install -d -o stopbox -g stopbox /data
COPY --from=build /opt/stopbox /opt/stopbox
ENV PATH=/opt/stopbox/bin:$PATH
USER 10001:10001
# Without STOPBOX_DATABASE_URL, the database is a file in this directory.
WORKDIR /data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["stopbox"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8080"]
