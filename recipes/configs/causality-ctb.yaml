# Causal-TimeBank, for cross_validate.py. A tenth of the nine other folds has about 30 links: enough for a threshold,
# but not to pick a checkpoint, so the last one is kept.
output_dir: outputs/ctb
train:
  - {source: ctb, by_sentence: true, repeat: 8, unlinked_share: 0.5}
  - {source: ctb, split: validation, by_sentence: true, repeat: 8, unlinked_share: 0.5}
held_out_share: 0.1
test: [{source: ctb, by_sentence: true}]
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
encoder_settings: {num_hidden_layers: 9}
freeze_encoder: true
cache_dir: outputs/cache
preset: plain
model:
  related_pairs: true
  cue_words: true
  standardize_vectors: true
  role_size: 64
  attention_network: true
  pair_size: 128
  num_inference_steps: 1
  dropout: 0.4
  event_dropout: 0.4
  event_scale: 0.2
num_train_epochs: 1
per_device_train_batch_size: 12
learning_rate: 1e-3
ema_decay: 0.98
save_steps: 1000
