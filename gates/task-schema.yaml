description: A list of tasks, each with the commit that suggests it.
check: json_schema
schema: tasks.json
