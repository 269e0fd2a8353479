"""Strict YAML configs: schemas, `extends` and key=value overrides."""
