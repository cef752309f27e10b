"""What our agents know about Family Reunion."""
