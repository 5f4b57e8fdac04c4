"""Opening asv's published page with no internet: its ten CDN files come from their npm packages."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from tests.support import need

# Where npm's copy of each file is, in `PACKAGE@VERSION/PATH`.
NPM_COPIES = {
    "jquery-3.3.1.min.js": "jquery@3.3.1/dist/jquery.min.js",
    "jquery.flot.min.js": "flot@0.8.3/jquery.flot.js",
    "jquery.flot.time.min.js": "flot@0.8.3/jquery.flot.time.js",
    "jquery.flot.selection.min.js": "flot@0.8.3/jquery.flot.selection.js",
    "jquery.flot.categories.min.js": "flot@0.8.3/jquery.flot.categories.js",
    "jquery.flot.orderBars.js": "flot-orderbars@1.0.0/js/jquery.flot.orderBars.js",
    "stupidtable.min.js": "stupid-table-plugin@1.1.3/stupidtable.min.js",
    "md5.min.js": "blueimp-md5@2.19.0/js/md5.min.js",
    "bootstrap.min.js": "bootstrap@3.1.1/dist/js/bootstrap.min.js",
    "bootstrap.min.css": "bootstrap@3.1.1/dist/css/bootstrap.min.css",
}
_OFFLINE_FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def use_npm_copies(site):
    """Point the page in the folder `site` at copies inside that folder."""
    need(shutil.which("npm"), "npm")
    packages = sorted({copy.partition("/")[0] for copy in NPM_COPIES.values()})
    flags = ["--no-save", "--ignore-scripts", "--no-audit", "--no-fund", "--legacy-peer-deps"]
    installed = subprocess.run(["npm", "install", "--prefix", site, *flags, *packages], capture_output=True)
    need(installed.returncode == 0, "the npm registry")

    def local(match):
        return f'"node_modules/{re.sub("@[^/]*", "", NPM_COPIES[match[1]])}"'

    index = site / "index.html"
    page, count = re.subn(r'"https://[^"]*/([^"/]+)" integrity="[^"]*"', local, index.read_text())
    assert count == len(NPM_COPIES)
    index.write_text(page)


@contextmanager
def served(site):
    """`asv preview` would listen on every interface."""
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@contextmanager
def chromium_page():
    """A tab that must raise no script error, and may reach nothing but loopback."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which(os.environ.get("CHROMIUM", "chromium"))
    need(chromium, "Chromium")
    faults = []

    def refuse(route):
        faults.append(route.request.url)
        route.abort()

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=_OFFLINE_FLAGS) as browser,
    ):
        page = browser.new_page(viewport={"width": 1300, "height": 800})
        page.route(lambda url: not url.startswith("http://127.0.0.1:"), refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
    assert not faults
