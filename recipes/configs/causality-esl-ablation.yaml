# The ablations of the paper's Table 3, on EventStoryLine by topic. Change `label_generator` and `output_dir` for each.
output_dir: outputs/esl-topic-diffusion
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
  related_pairs: true
  cue_words: true
  pair_size: 128
  dropout: 0.3
  event_dropout: 0.2
  max_pair_distance: null
  report_fields: null
num_train_epochs: 3
learning_rate: 1e-3
ema_decay: 0.99
