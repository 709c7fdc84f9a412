"""A report as its reader meets it: words, tables and the words in its pictures."""

from base64 import b64decode
from html.parser import HTMLParser
from xml.etree import ElementTree


class Report(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.tables, self.pictures, self.addresses = set(), {}, {}, []
        self._words, self._cell_start, self._rows = [], 0, []
        self.feed(html)
        self.text = self._since(0)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.addresses += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            svg = ElementTree.fromstring(b64decode(attributes["src"].partition(",")[2]))
            self.pictures[attributes["alt"]] = [text.text for text in svg.findall(".//{*}text")]
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("caption", "th", "td"):
            self._cell_start = len(self._words)

    def handle_endtag(self, tag):
        if tag == "caption":
            self._rows = self.tables[self._since(self._cell_start)] = []
        elif tag in ("th", "td"):
            self._rows[-1].append(self._since(self._cell_start))

    def handle_data(self, words):
        self._words.append(words)

    def rows(self, caption):
        """Each row's cells by its name, without the headings."""
        return {name: cells for name, *cells in self.tables[caption][1:]}

    def _since(self, start):
        return " ".join("".join(self._words[start:]).split())


def count(cell):
    return int(cell.split()[0].replace(",", ""))
