"""What the YAML files of a workspace say, as typed values."""
