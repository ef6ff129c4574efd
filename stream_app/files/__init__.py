"""Plant exports and data frames into batches; models to and from disk."""
