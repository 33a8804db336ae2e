"""Vectorizers, the graph autoencoder, the hypergraph encoder, networks and RLModules."""
