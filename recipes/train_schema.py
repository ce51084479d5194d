"""Train DEGM: accelerate launch recipes/train_schema.py recipes/configs/NAME.yaml [--field value]"""

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.training.schema import SchemaRecipe, train_schema

if __name__ == "__main__":
    with plain_errors():
        train_schema(SchemaRecipe.from_command_line())
