"""What games are like when one policy plays every seat."""
