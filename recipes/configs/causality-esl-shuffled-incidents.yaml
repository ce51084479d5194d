# causality-esl-shuffled.yaml, starting from causality-en: the incident corpus is extra training data.
output_dir: outputs/esl-shuffled-incidents
protocol: shuffled
train: [{source: esl, labelled_sentences_only: true}]
held_out_share: 0.1
test: [{source: esl, labelled_sentences_only: true}]
start_from: causality-en
freeze_encoder: true
cache_dir: outputs/cache
model:
  report_fields: [same]
  event_types: null
  graph_layers: 0
  false_events: 0.0
  dropout: 0.35
  num_inference_steps: 1
  event_dropout: 0.2
  max_pair_distance: null
num_train_epochs: 11
eval_steps: 10000
save_steps: 500
learning_rate: 1e-3
ema_decay: 0.99
