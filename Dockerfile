FROM python:3.12-slim AS build
RUN python -m venv /opt/venv
WORKDIR /source
COPY requirements/base.txt requirements/
RUN /opt/venv/bin/pip install --no-cache-dir --requirement requirements/base.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/venv/bin/pip install --no-cache-dir --no-deps .

FROM python:3.12-slim
RUN useradd --uid 10001 --no-create-home mle && install --directory --owner mle /data
COPY --from=build /opt/venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH MLE_DATA_DIR=/data
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health'); assert c.getresponse().status == 200"]
ENTRYPOINT ["mle-service"]
# Without MLE_API_KEYS or MLE_ALLOW_UNAUTHENTICATED=true, this refuses to start and says why.
CMD ["serve", "--host", "0.0.0.0"]
