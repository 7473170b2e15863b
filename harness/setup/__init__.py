"""Make a workspace, serve a model, and prove the set-up."""
