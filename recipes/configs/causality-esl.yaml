# EventStoryLine by topic, for cross_validate.py. Topics 37 and 41 set the threshold.
output_dir: outputs/esl-topic
protocol: topic
train: [{source: esl, labelled_sentences_only: true}]
validation: [{source: esl, labelled_sentences_only: true}]
test: [{source: esl, labelled_sentences_only: true}]
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
encoder_settings: {num_hidden_layers: 9}
freeze_encoder: true
cache_dir: outputs/cache
preset: plain
model:
  report_fields: null  # With [same], it also learns the coreference chains.
  related_pairs: true
  cue_words: true
  standardize_vectors: true
  role_size: 64
  pair_size: 128
  dropout: 0.3
  event_dropout: 0.2
  max_pair_distance: null
num_train_epochs: 3
eval_steps: 10000  # Keeps the last weights: so few documents would pick among checkpoints by chance.
learning_rate: 1e-3
ema_decay: 0.99
