"""The control plane's process. It starts enclaves and sequencers, and is off the data path."""
