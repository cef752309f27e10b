"""What a policy is, and how policies take the seats of games."""
