"""Ways to beat a frozen policy, and finding the best of them."""
