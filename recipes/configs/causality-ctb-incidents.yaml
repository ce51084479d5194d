# causality-ctb.yaml, starting from causality-en: the incident corpus is extra training data.
output_dir: outputs/ctb-incidents
train:
  - {source: ctb, by_sentence: true, repeat: 6, unlinked_share: 0.5}
  - {source: ctb, split: validation, by_sentence: true, repeat: 6, unlinked_share: 0.5}
held_out_share: 0.1
test: [{source: ctb, by_sentence: true}]
start_from: causality-en
freeze_encoder: true
cache_dir: outputs/cache
model:
  report_fields: null
  event_types: null
  graph_layers: 0
  false_events: 0.0
  num_inference_steps: 1
  dropout: 0.4
  event_dropout: 0.4
num_train_epochs: 1
per_device_train_batch_size: 12
learning_rate: 1e-3
ema_decay: 0.98
save_steps: 1000
