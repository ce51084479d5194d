"""What an analyst asks of a collection: event types, graphs from documents, and their schema."""
