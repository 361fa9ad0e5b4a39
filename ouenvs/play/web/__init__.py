"""Scripts in a browser. Python steps the env and lays out the page; the browser paints it and sends input."""
