"""What is known of each account's limits and each session's context. On the hook path."""
