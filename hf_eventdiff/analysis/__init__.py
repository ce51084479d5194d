"""What an analyst asks of a collection: its causes, event types, graphs from documents, and their schema."""
