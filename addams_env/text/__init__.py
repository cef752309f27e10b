"""Games in words: numbered menus, and prompts for language models."""
