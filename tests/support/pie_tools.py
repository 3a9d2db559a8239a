"""Call one of pie's built-in tools as the loop does."""

import asyncio

from tinny.pie.context.settings import Settings
from tinny.pie.tools.arguments import check_arguments
from tinny.pie.tools.builtin import builtin_tools
from tinny.pie.tools.protocol import Call


class Toolbox:
    def __init__(self, folder, **settings):
        self.folder = folder
        self.settings = Settings(str(folder), str(folder.parent / "agent"), overrides=settings)
        self.tools, self.env, self.updates = builtin_tools(self.settings), {}, []

    def fill(self, files):
        for name, data in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(data.encode() if isinstance(data, str) else data)

    def start(self, name, **arguments):
        tool = self.tools[name]
        return tool.run(Call("id", check_arguments(tool, arguments), str(self.folder), self.env, self.updates.append))

    def call(self, name, **arguments):
        return asyncio.run(self.start(name, **arguments))

    def text(self, name, **arguments):
        return self.call(name, **arguments)["content"][0]["text"]
