#!/usr/bin/env bash
# GECSum, Figure 4: novel n-grams on CNN/DailyMail.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/figure4 "$@"
