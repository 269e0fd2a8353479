#!/usr/bin/env bash
# GECSum, Figure 3: 0, 10 and 100 training examples.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/figure3 "$@"
