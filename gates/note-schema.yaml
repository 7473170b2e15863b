description: The note's front matter has a title and tags.
check: json_schema
schema: note.json
