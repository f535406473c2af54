"""A person against their cohort, by statistics that are stored with the model."""
