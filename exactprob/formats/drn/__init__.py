"""The DRN format of the model checker Storm."""
