# The default preset on one IED scenario: ied-general, ied-car or ied-suicide, with protocol paper or full.
output_dir: outputs/schema-default
train: [ied-suicide]
validation: [ied-suicide]
test: [ied-suicide]
protocol: paper
