"""Range sidelobes: proving that they are a ship's, and cancelling them."""
