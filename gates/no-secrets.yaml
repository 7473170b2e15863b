description: Neither the output nor the added lines hold a key or a token.
check: no_secrets
