"""Result files and the PUB socket."""
