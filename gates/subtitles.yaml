description: The same cues and timing, each translated, and none that runs on.
check: subtitles
