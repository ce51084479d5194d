"""Train DEGM: accelerate launch recipes/train_schema.py recipes/configs/NAME.yaml [--field value]"""

from hf_eventdiff.cli.errors import plain_errors
from hf_eventdiff.training.schema import train_schema
from hf_eventdiff.training.schema_recipe import SchemaRecipe

if __name__ == "__main__":
    with plain_errors():
        train_schema(SchemaRecipe.from_command_line())
