"""Messages in Pi's shapes, for building sessions by hand."""


def user(text):
    return {"role": "user", "content": [{"type": "text", "text": text}], "timestamp": 1}


def usage(tokens):
    cost = {"input": tokens / 1000, "output": 0, "cacheRead": 0, "cacheWrite": 0, "total": tokens / 1000}
    return {"input": tokens, "output": 0, "cacheRead": 0, "cacheWrite": 0, "totalTokens": tokens, "cost": cost}


def reply(content, tokens=0, stop="stop", **fields):
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    source = {"api": "openai-completions", "provider": "lab", "model": "m"}
    rest = {"usage": usage(tokens), "stopReason": stop, "timestamp": 2, **fields}
    return {"role": "assistant", "content": blocks, **source, **rest}


def call(tool, tokens=0, **arguments):
    return reply([{"type": "toolCall", "id": "c1", "name": tool, "arguments": arguments}], tokens, "toolUse")


def result(text, **fields):
    answered = {"toolCallId": "c1", "toolName": "read", "isError": False}
    return {"role": "toolResult", **answered, "content": [{"type": "text", "text": text}], "timestamp": 3, **fields}


def system(**fields):
    return {"role": "system", "content": "", "timestamp": 0, **fields}


def tool(name, description="does it"):
    return {"name": name, "description": description, "parameters": {"type": "object"}}


def add(session, *messages):
    """The ids of the new entries."""
    return [session.append_message(message)["id"] for message in messages]


def texts(messages):
    return [block["text"] for message in messages for block in message.get("content", ()) if "text" in block]
