#!/usr/bin/env bash
# Puts GitHub's published REST, webhook and GraphQL schemas in the given folder. Whole, the packages take 400 MB.
set -euo pipefail
folder=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if ! command -v npm >/dev/null; then
  micromamba create -q -y -p "$scratch/node" -c conda-forge nodejs
  PATH=$scratch/node/bin:$PATH
fi

keep() {
  local archive
  archive=$(npm pack --silent --pack-destination "$scratch" "$1")
  tar -xzOf "$scratch/$archive" "package/$2" >"$folder/$3"
}

mkdir -p "$folder"
keep @octokit/openapi@24.0.0 generated/api.github.com.json rest.json
keep @octokit/openapi-webhooks@12.1.0 generated/api.github.com.json webhooks.json
keep @octokit/graphql-schema@16.0.0 schema.graphql schema.graphql
