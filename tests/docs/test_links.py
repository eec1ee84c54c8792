import re
from itertools import pairwise
from urllib.parse import urlsplit

from tests.support.manual import PAGES, ROOT, name_of, tokens_of


def anchors_of(page):
    titles = (b.content for a, b in pairwise(tokens_of(page)) if a.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links_of(page):
    inline = (child for token in tokens_of(page) for child in token.children or ())
    urls = (urlsplit(t.attrs.get("href") or t.attrs.get("src") or "") for t in inline)
    return [url for url in urls if url.geturl() and not url.scheme]


def resolves(page, url):
    target = page.parent / url.path if url.path else page
    return target.exists() and (not url.fragment or url.fragment in anchors_of(target))


def test_links_between_pages_resolve():
    links = [(page, url) for page in PAGES for url in links_of(page)]
    assert links
    assert [f"{name_of(p)}: {url.geturl()}" for p, url in links if not resolves(p, url)] == []


def test_pages_that_the_source_names_exist():
    # `make bench` installs other people's code in benchmarks/.peers.
    code = [path for path in ROOT.glob("[!.t]*/**/*.py") if ".peers" not in path.parts]
    sources = [*code, *ROOT.glob("config/*.toml"), *ROOT.glob("deploy/*.*")]
    named = {name for path in sources for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in sorted(named) if not (ROOT / name).exists()] == []
