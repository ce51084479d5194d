# EventStoryLine, for cross_validate.py, starting from causality-en: the incident corpus is extra training data.
output_dir: outputs/esl-topic-incidents
protocol: topic
train: [{source: esl, labelled_sentences_only: true}]
held_out_share: 0
test: [{source: esl, labelled_sentences_only: true}]
start_from: causality-en
lora_layers: 4
cache_dir: outputs/cache
model:
  report_fields: [same]
  event_types: null
  false_events: 0.0
  trigger_loss_weight: 0.5
  num_inference_steps: 1
  dropout: 0.35
  event_dropout: 0.2
  max_pair_distance: null
  threshold: 0.25  # Half of an expected F1 of 50, which is best for calibrated scores.
num_train_epochs: 5
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.99
