"""What algorithms share: the contract that each one meets, and the building blocks of each family."""
