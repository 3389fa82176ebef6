"""How hard labelled data is to separate, and which of its features matter."""
