"""Leave an unreliable local model working overnight, and trust it as you trust a cron job."""
