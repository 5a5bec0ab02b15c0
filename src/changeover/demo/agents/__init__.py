"""One module per agent, named after it and satisfying `account.Setup`."""
