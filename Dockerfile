# Any Debian image with Python 3.11 or later and its venv module will do.
ARG BASE=python:3.11.14-slim-bookworm

FROM ${BASE} AS build
COPY pyproject.toml constraints.txt README.md /source/
COPY core /source/core
COPY worker /source/worker
COPY app /source/app
COPY client /source/client
COPY library /source/library
RUN python3 -m venv /opt/cospace \
    && /opt/cospace/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[all]"

FROM ${BASE}
# With a Redis of its own, the image is also a whole service by itself.
RUN apt-get update \
    && apt-get install -y --no-install-recommends redis-server \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home cospace \
    && install -d -o cospace -m 700 /data /arrays
COPY --from=build /opt/cospace /opt/cospace
ENV PATH=/opt/cospace/bin:$PATH \
    NUMBA_CACHE_DIR=/home/cospace/kernels \
    COSPACE_HOST=0.0.0.0 \
    COSPACE_DATA_DIR=/data
USER 10001
WORKDIR /home/cospace
# Compiled here, so that a worker is ready within seconds.
RUN python -c "from cospace_worker.tasks import warm_up; warm_up()"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD python -c "import urllib.request as web; from cospace_worker.settings import Settings; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:%d/healthz' % Settings().port)"
CMD ["cospace", "serve"]
