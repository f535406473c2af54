"""One file per algorithm, behind the protocol in `base`."""
