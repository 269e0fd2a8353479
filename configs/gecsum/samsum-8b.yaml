# Qwen3-8B on SAMSum, sharded over eight 80 GB cards. It has not been run: docs/distributed.md derives its memory on paper.
extends: [gecsum/default, datasets/samsum]
model: {name: Qwen/Qwen3-8B, max_source_tokens: 1024, max_summary_tokens: 128}
likelihood: {epochs: 1, batch_size: 64, optimizer: adamw, lr: 1e-5, schedule: cosine}
contrastive: {batch_size: 32, lr: 1e-6, kl_weight: 0}  # a KL term would add a frozen float32 model to every card
machine: {parallelism: fsdp, precision: bfloat16, checkpoint_activations: true, train_tokens: 4096, search_tokens: 32768}
