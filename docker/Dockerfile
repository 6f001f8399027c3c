# From the repository's root: docker build -f docker/Dockerfile --build-arg PG_MAJOR=18 -t pgclust .
ARG PG_MAJOR=18
FROM postgres:${PG_MAJOR}

RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-venv \
        postgresql-plpython3-$PG_MAJOR postgresql-$PG_MAJOR-postgis-3 postgresql-$PG_MAJOR-pgvector \
    && rm -rf /var/lib/apt/lists/*

COPY . /usr/src/pgclust
RUN export PIP_NO_CACHE_DIR=1 && python3 -m venv /opt/pgclust && /opt/pgclust/bin/pip install /usr/src/pgclust \
    && ln -s /opt/pgclust/bin/pgclust /usr/local/bin/ \
    && pgclust install --pg-config /usr/lib/postgresql/$PG_MAJOR/bin/pg_config --user postgres \
    && echo 'CREATE EXTENSION pgclust CASCADE;' > /docker-entrypoint-initdb.d/pgclust.sql
