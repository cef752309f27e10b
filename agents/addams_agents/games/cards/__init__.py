"""What our agents know about the card games."""
