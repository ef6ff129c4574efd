FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /source/
COPY stream_app /source/stream_app
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && useradd --create-home --uid 1000 forewarn

USER forewarn
WORKDIR /home/forewarn
COPY models models

# Compiled here, so that no container has to.
ENV NUMBA_CACHE_DIR=/home/forewarn/.cache/numba
RUN forewarn demo > /dev/null && python -c "from stream_app.kafka.warm_up import warm_up; warm_up()"

CMD ["forewarn", "worker"]
