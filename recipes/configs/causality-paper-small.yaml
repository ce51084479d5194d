# The `paper` preset at a size that trains in minutes on a CPU, on EventStoryLine's pairs within a sentence.
output_dir: outputs/paper-small
protocol: topic
train: [{source: esl, by_sentence: true}]
validation: [{source: esl, by_sentence: true}]
encoder: sentence-transformers/all-MiniLM-L6-v2
preset: paper
model: {denoiser_size: 384, denoiser_layers: 1, pair_size: 128, num_inference_steps: 5}
lora_rank: null
per_device_train_batch_size: 16
learning_rate: 1e-4
head_learning_rate: 5e-4
max_steps: 120
