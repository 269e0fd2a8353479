"""`python -m sumlab`, which is also what torchrun starts."""

from sumlab.cli.main import main

raise SystemExit(main())
