"""Hand lanes to systemd or cron."""
