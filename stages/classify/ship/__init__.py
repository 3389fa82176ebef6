"""The open-set ship classifier: it names the ships it knows, and says `unknown` for the rest."""
