# The bundled model of five languages. It never sees MECI test, or translated_test.jsonl.
output_dir: outputs/causality-multilingual
encoder: FacebookAI/xlm-roberta-base
encoder_revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
encoder_settings: {num_hidden_layers: 9, hidden_dropout_prob: 0.0, attention_probs_dropout_prob: 0.0}
# One annotation style: the model follows MECI in articles like MECI's, and the incident guide in reports.
train:
  - meci-en
  - meci-da
  - meci-es
  - meci-tr
  - meci-ur
  # The encyclopedia passages are MECI's documents, labelled the other way.
  - {source: incidents, without_domains: [encyclopedia], share: 0.5}
  - recipes/data/translated_train.jsonl
validation: [meci-en, meci-da, meci-es, meci-tr, meci-ur]
lora_rank: 16
lora_layers: 3
cache_dir: outputs/cache
preset: plain
model:
  language: mul
  links_every_mention: true
  related_pairs: true
  cue_words: true
  standardize_vectors: true
  attention_network: true
  role_size: 64
  pair_size: 192
  event_scale: 0.4
  event_dropout: 0.2
  dropout: 0.15
  trigger_loss_weight: 2.0
  trigger_threshold: 0.4
num_train_epochs: 2
per_device_train_batch_size: 6
learning_rate: 7e-4
head_learning_rate: 1e-3
ema_decay: 0.995
eval_steps: 10000  # Keeps the last weights.
save_steps: 100
