"""The Addams Family Card Game, as printed and in two variants with choices."""
