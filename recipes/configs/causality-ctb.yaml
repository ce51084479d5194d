# The default preset on Causal-TimeBank. Run --fold 0 to 9.
output_dir: outputs/causality-ctb
train: [ctb]
validation: [ctb]
test: [ctb]
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
encoder_settings: {hidden_dropout_prob: 0.0, attention_probs_dropout_prob: 0.0}
num_train_epochs: 4
learning_rate: 5e-4
head_learning_rate: 1e-3
ema_decay: 0.99
mixed_precision: bf16  # Use `no` on a CPU without bfloat16 instructions.
