"""Read a web page with Chromium, which is not trusted: it has no network, and a proxy on the host decides for it."""
