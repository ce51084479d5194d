# The bundled English model. It never sees MECI test or ESL topics 37 and 41.
# After training, window_overlap was lowered to 24 in its config.json, to read long texts faster.
output_dir: outputs/causality-en
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
encoder_settings: {num_hidden_layers: 9, hidden_dropout_prob: 0.0, attention_probs_dropout_prob: 0.0}
train:
  - {source: meci-en, repeat: 3, rewordings: true}
  # ESL links far more pairs than MECI does, so it trains output layers of its own.
  - {source: esl, protocol: full, style: 1, weight: 0.3, labelled_sentences_only: true}
validation: [meci-en]
lora_rank: 16
lora_layers: 6
cache_dir: outputs/cache
model:
  related_pairs: true
  cue_words: true
  standardize_vectors: true
  role_size: 64
  pair_size: 192
  event_scale: 0.4
  event_dropout: 0.2
  dropout: 0.2
num_train_epochs: 1
per_device_train_batch_size: 3
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.995
eval_steps: 312
