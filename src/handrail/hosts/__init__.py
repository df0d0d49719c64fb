"""One adapter a host. No host's field name leaves its adapter."""
