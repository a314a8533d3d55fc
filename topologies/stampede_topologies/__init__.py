"""The networks that dev clusters run on."""
