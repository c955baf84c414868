#!/usr/bin/env bash
# Installs the outside programs that `make test-stack` needs into the given folder.
set -euo pipefail
tools=$(realpath -m "$1")

command -v micromamba >/dev/null || {
  echo "make test-stack installs its programs with micromamba; see https://mamba.readthedocs.io" >&2
  exit 2
}
micromamba create -q -y -p "$tools" -c conda-forge \
  terraform terragrunt terraform-provider-aws terraform-provider-archive vault postgresql redis-server gitea \
  actionlint conftest kubernetes-helm docker-compose
"$(dirname "$0")/install-github-schemas.sh" "$tools/share/github-schemas"
command -v chromium >/dev/null || {
  as_root=$([ "$(id -u)" = 0 ] || echo sudo)
  $as_root apt-get update -q
  $as_root apt-get install -y -q --no-install-recommends chromium fonts-dejavu-core
}
