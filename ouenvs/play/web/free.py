"""Free play in a browser."""

import secrets
from contextlib import closing

from ouenvs.drawing.words import UNCHANGED
from ouenvs.play.free import FreePlay
from ouenvs.play.web.browser import Browser
from ouenvs.play.web.line import Line
from ouenvs.play.web.site import Site
from ouenvs.play.web.writer import Writer


def serve_free_play(play: FreePlay, site: Site) -> None:
    """Until Ctrl-C. The link has a token, since others may use this computer too."""
    token = secrets.token_urlsafe(16)

    async def visit(line: Line) -> None:
        _, parameters = await line.hello()
        browser = Browser(line, writer, UNCHANGED)
        if not secrets.compare_digest(parameters.get("token", "").encode(), token.encode()):
            return await browser.tell("This link is not the right one", "Open the one that `ouenvs play` printed.")
        with play.recording() as browser.recorder:
            await browser.run(play.script(browser))

    with closing(Writer()) as writer:
        print(f"Open {site.url}?token={token}\nCtrl-C stops the server.", flush=True)
        site.serve(visit, play.name)
