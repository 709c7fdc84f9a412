FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY requirements.lock ./
RUN python -m venv /opt/caregauge \
    && /opt/caregauge/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/caregauge/bin/pip install --no-cache-dir --no-deps . \
    && /opt/caregauge/bin/pip check

FROM python:3.11-slim-bookworm
# The base image has no bytecode for the standard library, and a read-only container could never keep any.
RUN python -m compileall -q -x '/(test|tests|lib2to3|site-packages)/' "$(python -c 'import os; print(os.path.dirname(os.__file__))')"
# A new volume takes its owner and mode from the folder that it is mounted on.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp caregauge \
    && install -d -o caregauge -g caregauge -m 700 /srv/store /srv/home /srv/home/signing /srv/home/trusted \
       /srv/home/keys /srv/home/audit-key /srv/home/audit /srv/secrets/operator \
    && install -d -o caregauge -g caregauge -m 755 /srv/secrets/prometheus /srv/secrets/grafana
COPY --from=build /opt/caregauge /opt/caregauge
COPY deploy/first_run.py /opt/caregauge/first_run.py
# Numba compiles for the processor that it runs on, so its cache cannot be filled here. /tmp must be writable.
ENV PATH=/opt/caregauge/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/tmp/numba \
    CAREGAUGE_STORE=/srv/store \
    CAREGAUGE_HOME=/srv/home \
    CAREGAUGE_BIND=0.0.0.0:8000
USER 10001:10001
WORKDIR /tmp
EXPOSE 8000
# Refuses to start until it is given --tls-cert, or --protected-network.
CMD ["caregauge", "serve"]
