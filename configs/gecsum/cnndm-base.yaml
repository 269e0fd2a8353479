# A subset of CNN/DailyMail on bart-base, sized for a CPU or a small card.
extends: [gecsum/default, gecsum/parts/ranking, datasets/cnndm]
data: {limit: {train: 2000, validation: 100, test: 500}}
model: {max_source_tokens: 512}
likelihood: {epochs: 1}
contrastive: {round_size: 200}
