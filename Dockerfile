# docker build --target cpu .   or   --target gpu
# BASE is any Debian image; Python is added where it lacks one.
ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS base
RUN command -v python3 || { apt-get update && apt-get install -y --no-install-recommends python3-venv ca-certificates \
    && rm -rf /var/lib/apt/lists/*; }
# Compiled kernels are kept only for the processor that they were made for, so make them for all since 2015.
ARG CPU=haswell
ENV PATH=/opt/linelens/bin:$PATH ORT_DISABLE_TELEMETRY=1 \
    NUMBA_CPU_NAME=${CPU} NUMBA_CPU_FEATURES="" NUMBA_CACHE_DIR=/opt/linelens/kernels

FROM base AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
COPY models models
RUN python3 -m venv /opt/linelens \
    && pip install --no-cache-dir --constraint constraints.txt . \
    && python -m linelens.service.warm_up

FROM build AS build-cpu
RUN find /opt/linelens \( -name 'libonnxruntime_providers_cuda.so' -o -name 'libonnxruntime_providers_tensorrt.so' \) -delete

FROM build AS build-gpu
RUN pip install --no-cache-dir --constraint constraints.txt 'onnxruntime-gpu[cuda,cudnn]' 'nvidia-cublas>=13,<14' onnx

FROM base AS runtime
RUN useradd --uid 10001 --no-create-home linelens && install -d -o linelens /data /models /recipes
ENV LINELENS_HOST=0.0.0.0 LINELENS_DATA=/data LINELENS_MODELS=/models LINELENS_RECIPES=/recipes
USER 10001
EXPOSE 8000
HEALTHCHECK --interval=15s --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz', timeout=5)"]
ENTRYPOINT ["linelens"]
CMD ["serve"]

FROM runtime AS gpu
COPY --from=build-gpu /opt/linelens /opt/linelens
ENV LINELENS_DEVICE=cuda NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility

FROM runtime AS cpu
COPY --from=build-cpu /opt/linelens /opt/linelens
ENV LINELENS_DEVICE=cpu
