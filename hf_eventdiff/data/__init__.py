"""The records, their readers and writers, and the corpora."""
