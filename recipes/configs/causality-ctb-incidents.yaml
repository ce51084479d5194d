# Causal-TimeBank, for cross_validate.py, starting from causality-en: the incident corpus is extra training data.
output_dir: outputs/ctb-incidents
train:
  - {source: ctb, by_sentence: true, repeat: 5, unlinked_share: 0.4}
  - {source: ctb, split: validation, by_sentence: true, repeat: 5, unlinked_share: 0.4}
held_out_share: 0
test: [{source: ctb, by_sentence: true}]
start_from: causality-en
lora_layers: 6
cache_dir: outputs/cache
model:
  report_fields: null
  event_types: null
  graph_layers: 0
  false_events: 0.0
  trigger_loss_weight: 0.5
  num_inference_steps: 1
  dropout: 0.2
  event_dropout: 0.3
  threshold: 0.3  # Half of an expected F1 of 60, which is best for calibrated scores.
num_train_epochs: 1
per_device_train_batch_size: 12
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.98
