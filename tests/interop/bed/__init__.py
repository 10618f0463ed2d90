"""Hosts in network namespaces, with a driver on each and applications to steer."""
