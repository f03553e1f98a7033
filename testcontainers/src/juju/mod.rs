//! A Juju controller simulator.
