"""The names of the files in a run directory."""

CONFIG = "config.yaml"
ENVIRONMENT = "environment.json"
LOG = "log.jsonl"
CHECKPOINTS = "checkpoints"
BEST_CHECKPOINT = "best.safetensors"  # in a stage's directory: the weights of its best trained step
LATEST_CHECKPOINT_PATTERN = "latest*"  # in a stage's directory until it finishes: the training state
STAGE_KEY = "key"  # in a stage's directory: the digest of all that determines its result
MODEL = "model"
MODEL_CARD = "README.md"
MANIFEST = "sumlab.json"  # in a saved model's directory; its "method", if any, names the package that loads it
PREDICTIONS = "predictions.jsonl"
METRICS = "metrics.json"  # written last, so it marks a finished run
EXAMPLE_SCORES = "example_scores.json"
CANDIDATES = "candidates.jsonl"
BASELINE = "baseline"  # the predictions and scores of the model before a method's own stage
