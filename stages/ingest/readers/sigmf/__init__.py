"""SigMF recordings and archives."""
