from hf_eventdiff import DEGMConfig, DEGMForSchemaGeneration  # noqa: F401
