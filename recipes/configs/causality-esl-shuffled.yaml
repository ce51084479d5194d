# EventStoryLine by shuffled document, for cross_validate.py. The test documents share their topics with the training
# documents, so a tenth of those sets the threshold, and not topics 37 and 41.
output_dir: outputs/esl-shuffled
protocol: shuffled
train: [{source: esl, labelled_sentences_only: true}]
held_out_share: 0.1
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
  mirrored_pairs: true
  pair_size: 256
  dropout: 0.35
  num_inference_steps: 1
  event_dropout: 0.2
  max_pair_distance: null
num_train_epochs: 11
eval_steps: 10000  # Keeps the last weights: so few documents would pick among checkpoints by chance.
save_steps: 500
learning_rate: 1e-3
ema_decay: 0.99
