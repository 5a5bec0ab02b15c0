"""One folder for each agent. Vendor formats, flags and names end here."""
