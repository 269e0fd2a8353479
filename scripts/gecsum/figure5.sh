#!/usr/bin/env bash
# GECSum, Figure 5: case studies on CNN/DailyMail.
# Takes size=paper|base|smoke, dry_run=true, and key=value for every run.
exec "$(dirname "$0")/../sumlab.sh" table tables/gecsum/figure5 "$@"
