#!/usr/bin/env bash
# Fits a candidate on the table `penguins`, promotes it if it is good enough, and scores the table `arrivals`.
# SQLCLF_DB names the database: a DuckDB file, postgresql://… or sc://…
set -euo pipefail
: "${SQLCLF_DB:?Set SQLCLF_DB to the database}"
least_accuracy=${LEAST_ACCURACY:-0.9}
field() { python3 -c "import json, sys; print(json.load(sys.stdin)['$1'])"; }

sqlclf split --table penguins --target species --train penguins_train --test penguins_test --replace
version=$(sqlclf fit --table penguins_train --target species --algo nb --no-use --json | field version)
accuracy=$(sqlclf evaluate --table penguins_test --model "species@$version" --json | field accuracy)

if python3 -c "exit($accuracy < $least_accuracy)"; then
    sqlclf use "species@$version"
else
    echo "species@$version has accuracy $accuracy, below $least_accuracy; the current version stays." >&2
fi
sqlclf predict --table arrivals --model species --into scored_arrivals --replace
