description: A git bundle of each repo and its uncommitted work, proved by restoring it. Name repos or folders of repos, then the destination.
kind: script
schedule: "15 1 * * *"
command: [scripts/backup-repos, --keep, "7", ~/src, ~/backups/repos]
repeatable: true
budget: {time: 2h}
