name: pgclust

services:
  db:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        PG_MAJOR: ${PG_MAJOR:-18}
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password for the postgres role}
      # The images' own default differs between majors, and before 18 lies outside this volume.
      PGDATA: /var/lib/postgresql/cluster
    ports:
      - 127.0.0.1:${POSTGRES_PORT:-5432}:5432
    volumes:
      - data:/var/lib/postgresql
    shm_size: 1gb
    healthcheck:
      # Over TCP, because the server that runs the first-start scripts listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 1m

volumes:
  data:
