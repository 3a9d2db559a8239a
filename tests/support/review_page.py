"""The page of `tinny review`, parsed."""

import json
from html.parser import HTMLParser
from pathlib import Path
from xml.etree.ElementTree import TreeBuilder


class _Parser(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()

    def handle_starttag(self, tag, attrs):
        self.tree.start(tag, dict(attrs))
        if tag == "meta":
            self.tree.end(tag)

    def handle_endtag(self, tag):
        assert self.tree.end(tag).tag == tag

    def handle_data(self, data):
        self.tree.data(data)


def text_of(element):
    return "".join(element.itertext())


def words_of(element):
    return " ".join(text_of(element).split())


class ReviewPage:
    """Runs `tinny review`. `items` is its JSON, by name."""

    def __init__(self, machine, *words, **keywords):
        self.data = json.loads(machine.tinny("review", "--json", *words, **keywords).stdout)
        self.items = {item["work"]["name"]: item for item in self.data["items"]}
        self.path = Path(self.data["page"])
        self.source = self.path.read_bytes().decode()
        (parser := _Parser()).feed(self.source)
        self.root = parser.tree.close()

    def section(self, name):
        return next(each for each in self.root.iter("section") if text_of(each.find(".//h2")) == name)

    def of_class(self, kind, name=None):
        inside = self.root if name is None else self.section(name)
        return [each for each in inside.iter() if kind in (each.get("class") or "").split()]

    def texts(self, kind, name=None):
        return [words_of(each) for each in self.of_class(kind, name)]

    def notes(self, name):
        return {note["text"]: note["detail"] for note in self.items[name]["notes"]}

    def conflicts(self, name):
        return {each["draft"]: each["paths"] for each in self.items[name]["work"]["draft"]["conflicts"]}
