"""The shipped policies, and loading any policy by name."""
