"""A signalised intersection on SUMO. Only `network` and `simulator` need the `traffic` extra."""
