"""Drives Debian's Chromium through the dashboard."""

from harness import until
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By


class Browser(webdriver.Chrome):
    def __init__(self):
        options = webdriver.ChromeOptions()
        options.binary_location = "/usr/bin/chromium"
        options.add_argument("--headless=new")
        options.add_argument("--no-sandbox")  # CI runs as root
        options.add_argument("--disable-dev-shm-usage")
        options.add_argument("--disable-gpu")
        options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
        options.add_argument("--window-size=1280,900")
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        super().__init__(service=Service("/usr/bin/chromedriver"), options=options)

    def open(self, daemon, view):
        """Shows a view, and waits until it is complete."""
        self.execute_script("document.querySelector('.view')?.remove()")
        if self.current_url == f"{daemon.url}/#{view}":
            self.refresh()
        else:
            self.get(f"{daemon.url}/#{view}")
        self.one(".view[aria-busy=false]")

    def all(self, selector):
        return self.find_elements(By.CSS_SELECTOR, selector)

    def one(self, selector):
        return until(lambda: self.all(selector), 30)[0]

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.innerText)"
        return self.execute_script(script, selector)

    def wait_for(self, text, selector="main"):
        until(lambda: any(text in each for each in self.texts(selector)), 30)

    def press(self, label):
        path = f"//*[self::a or self::button][normalize-space()='{label}']"
        until(lambda: self.find_elements(By.XPATH, path), 30)[0].click()

    def charts(self):
        """The labels and the series of each chart on the page."""
        return self.execute_script(
            "return Object.values(Chart.instances).map(({data}) =>"
            " ({labels: data.labels, series: data.datasets.map((each) => each.data)}))"
        )

    def emulate(self, scheme="light", width=1280, height=900):
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        metrics = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)

    def faults(self):
        """What the console has had since the last call, but for requests that were refused."""
        return [line["message"] for line in self.get_log("browser") if line["source"] != "network"]
