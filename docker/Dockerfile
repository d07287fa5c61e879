FROM python:3.14-slim AS build
RUN python -m venv /opt/venv
ENV PATH=/opt/venv/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY requirements.lock ./
# PyPI's torch brings gigabytes of CUDA. What torch itself needs comes from PyPI, below.
RUN pip install --constraint requirements.lock --no-deps \
    --index-url https://download.pytorch.org/whl/cpu torch
COPY LICENSE README.md pyproject.toml ./
COPY omop_pheno omop_pheno
COPY sql sql
COPY cohort_definitions cohort_definitions
RUN pip install --constraint requirements.lock '.[atlas]'

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home pheno && install -d -o pheno -g pheno /data
COPY --from=build /opt/venv /opt/venv
COPY docker/load_demo.py /opt/load_demo.py
ENV PATH=/opt/venv/bin:$PATH
USER 10001
WORKDIR /data
ENTRYPOINT ["omop-pheno"]
CMD ["--help"]
