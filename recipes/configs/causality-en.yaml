# The bundled English model, in three stages, the last at the top:
#   accelerate launch --config_file recipes/accelerate/multi-cpu.yaml recipes/train_causality.py THIS_FILE
output_dir: outputs/causality-en
encoder: FacebookAI/roberta-base
encoder_revision: e2da8e2f811d1448a5b465c236feacd80ffbac7b
encoder_settings: {hidden_dropout_prob: 0.05, attention_probs_dropout_prob: 0.0}
# Whole reports, and bulletins whose statements stand side by side.
# The model knows the other sources by heart by now, and more of them would make it too sure.
train:
  - {source: incidents, protocol: further-reports, joined_share: 0.15}
  - {source: recipes/data/written_bulletins.jsonl, joined_share: 0.15}
  - {source: incidents, share: 0.3, joined_share: 0.3}
  - {source: recipes/data/written_reports.jsonl, share: 0.3, joined_share: 0.2}
  - {source: recipes/data/more_written_reports.jsonl, share: 0.15, joined_share: 0.2}
validation: [incidents]
# On passages alone F1 is flat from 0.4 to 0.6, and whole reports need the lower end.
calibration: [incidents, {source: incidents, protocol: further-reports}]
model: {graph_layers: 3}
# More names would take the model over 15 MB.
min_type_count: 8
lora_rank: 16
lora_layers: 10
num_train_epochs: 2
# For each of two processes.
per_device_train_batch_size: 3
learning_rate: 4e-4
head_learning_rate: 7e-4
ema_decay: 0.995
save_steps: 100
# The graph denoiser starts here, beside reports that are new to the model: it learns from the model's mistakes.
first_stage:
  train:
    - {source: incidents, joined_share: 0.3}
    - {source: recipes/data/written_reports.jsonl, joined_share: 0.2}
    - {source: recipes/data/more_written_reports.jsonl, joined_share: 0.2}
  min_type_count: 3
  num_train_epochs: 4
  max_steps: 2400
  eval_steps: 1200
  learning_rate: 5e-4
  head_learning_rate: 1e-3
  first_stage:
    train:
      - {source: incidents, joined_share: 0.35}
      - {source: recipes/data/written_reports.jsonl, joined_share: 0.2}
    model: {graph_layers: 0}
    max_steps: null
    learning_rate: 7e-4
