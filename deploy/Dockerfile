# The image for rayjob.yaml and cluster.yaml. From the repository's root:
#   docker build -f deploy/Dockerfile -t REGISTRY/bridgezone .
FROM python:3.11
# KubeRay's probes use wget, which this base has. The cluster launcher copies files with rsync.
RUN apt-get update && apt-get install -y --no-install-recommends rsync && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml constraints.txt README.md /src/
COPY bridgezone /src/bridgezone
RUN pip install --no-cache-dir -c /src/constraints.txt /src "ray[default]"
