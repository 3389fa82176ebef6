"""Speed, delay and memory, measured as users would see them."""
