# The bundled model of five languages. It never sees MECI test.
# The bundled weights also saw rule-made rewordings of the English sentences, which this recipe does not make.
output_dir: outputs/causality-multilingual
encoder: FacebookAI/xlm-roberta-base
encoder_revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
encoder_settings: {num_hidden_layers: 9, hidden_dropout_prob: 0.0, attention_probs_dropout_prob: 0.0}
train: [meci-en, meci-da, meci-es, meci-tr, meci-ur]
validation: [meci-en, meci-da, meci-es, meci-tr, meci-ur]
lora_rank: 16
lora_layers: 3
cache_dir: outputs/cache
preset: plain
model: {language: mul, related_pairs: true, cue_words: true, pair_size: 192, event_scale: 0.4, event_dropout: 0.2, dropout: 0.2}
num_train_epochs: 2
per_device_train_batch_size: 4
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.995
