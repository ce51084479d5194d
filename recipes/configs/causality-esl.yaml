# The default preset on EventStoryLine. Run --fold 0 to 4, with --protocol topic or shuffled.
output_dir: outputs/causality-esl
train: [esl]
validation: [esl]
test: [esl]
protocol: topic
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
model: {max_pair_distance: null}
encoder_settings: {hidden_dropout_prob: 0.0, attention_probs_dropout_prob: 0.0}
num_train_epochs: 4
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.99
mixed_precision: bf16  # Use `no` on a CPU without bfloat16 instructions.
