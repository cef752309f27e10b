"""What rules are written with: the contract, chance, events, fields and the compiler."""
