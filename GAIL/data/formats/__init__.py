"""One small reader for each format that users bring, and writers for two of them."""
