"""What a user does with demonstrations: `record`, `replay`, `watch` and `convert`."""
