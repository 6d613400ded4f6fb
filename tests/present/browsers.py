"""Chromium and Firefox behind the same few methods."""

import base64
import os
import socket

SHOWN = "[...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility({visibilityProperty: true}))"


class Reader:
    def texts(self, selector):
        return self.run(f"return {SHOWN}.map(e => e.innerText ?? e.textContent)", selector)

    def boxes(self, selector):
        return self.run(f"return {SHOWN}.map(e => e.getBoundingClientRect().toJSON())", selector)

    def attributes(self, selector, name):
        return self.run(f"return {SHOWN}.map(e => e.getAttribute(arguments[1]))", selector, name)

    def slide(self, stop):
        script = "const s = document.getElementById('slider'); s.value = arguments[0];"
        self.run(script + "s.dispatchEvent(new Event('input'))", stop)

    def click_all(self, selector):
        self.run(f"{SHOWN}.forEach(e => e.click())", selector)

    def _saved(self, report):
        path = self.folder / "report.html"
        report.save(path)
        return path


class Chromium(Reader):
    def __init__(self, browser, folder):
        self.page = browser.new_page()
        self.folder = folder

    def open(self, report, width=1280):
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.goto(self._saved(report).as_uri())

    def run(self, script, *arguments):
        return self.page.evaluate(f"given => (function () {{ {script} }})(...given)", list(arguments))

    def pdf(self, report):
        self.open(report)
        return self.page.pdf(format="A4")

    def shift_tab(self):
        self.page.keyboard.press("Shift+Tab")


class Firefox(Reader):
    def __init__(self, program, folder):
        from marionette_driver.marionette import Marionette

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.folder = folder
        self.driver = Marionette(
            bin=os.path.realpath(program),
            app="fxdesktop",
            port=port,
            headless=True,
            gecko_log=str(folder / "gecko.log"),
            workspace=str(folder),
        )
        self.driver.start_session()

    def open(self, report, width=1280):
        # No window of Firefox is as narrow as a phone, but a frame can be.
        frame = self.folder / "frame.html"
        frame.write_text(f'<iframe src="{self._saved(report).name}" width="{width}" height="600"></iframe>')
        self.driver.navigate(frame.as_uri())
        self.driver.switch_to_frame(0)

    def run(self, script, *arguments):
        return self.driver.execute_script(script, arguments)

    def pdf(self, report):
        self.driver.navigate(self._saved(report).as_uri())
        sheet = {"page": {"width": 21, "height": 29.7}, "shrinkToFit": False}
        return base64.b64decode(self.driver._send_message("WebDriver:Print", sheet, key="value"))

    def shift_tab(self):
        from marionette_driver.keys import Keys

        keys = self.driver.actions.sequence("key", "keyboard")
        keys.key_down(Keys.SHIFT).send_keys(Keys.TAB).key_up(Keys.SHIFT).perform()

    def close(self):
        self.driver.quit(in_app=True)
        self.driver.cleanup()
