"""The steps by which `splice` puts a reply into files."""
