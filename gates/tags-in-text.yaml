description: Each tag is a word of the note, so none is made up.
check: grounded
fields: [tags]
