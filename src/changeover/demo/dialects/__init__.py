"""One module per model API, each satisfying `exchange.Dialect`."""
