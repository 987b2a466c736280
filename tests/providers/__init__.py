"""The providers' HTTP APIs, OAuth and DNS, each against a stand-in on loopback."""
