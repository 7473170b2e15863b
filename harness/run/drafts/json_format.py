import json

from harness.run.drafts.base import Ask, Draft, Question, json_reply, require_valid


class Json(Draft):
    async def attempt(self, ask: Ask, feedback: str) -> bytes:
        self.last_reply = await ask(Question(self.text, self.schema, "", self.last_reply, feedback))
        require_valid(value := json_reply(self.last_reply), self.schema)
        return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()


FORMAT = Json
