#!/usr/bin/env bash
# Fits a model, writes it as a dbt model, and builds the project. Usage: build.sh [duckdb|postgres]
set -euo pipefail
cd "$(dirname "$0")"
engine=${1:-duckdb}

sqlclf fit ../penguins.csv --target species --exclude sex,year
sqlclf export --dbt --dialect "$engine" --from "ref('arrivals')" > models/scored_penguins.sql
dbt build --profiles-dir . --target "$engine"
