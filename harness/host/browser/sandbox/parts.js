// Follows the requests that a page's text can depend on. Pictures, fonts, films and beacons are not among them.
const BEARS_TEXT = new Set(["document", "script", "stylesheet", "xhr", "fetch"]);

module.exports = (page) => {
  const [statuses, open, broken] = [new Map(), new Set(), new Set()];
  let own, giveUp;
  const breakOff = new Promise((_, reject) => (giveUp = reject));
  page.on("request", (request) => {
    if (!BEARS_TEXT.has(request.resourceType()) || !/^https?:/.test(request.url())) return;
    statuses.set(request, 0);
    open.add(request);
  });
  page.on("response", (response) => {
    const request = response.request();
    if (!statuses.has(request)) return;
    if (request.isNavigationRequest() && request.frame() === page.mainFrame() && response.status() !== 204) {
      // What the window's last page asked for is no part of this one.
      [statuses, open, broken].forEach((all) => all.clear());
      own = request;
    } else statuses.set(request, response.status());
  });
  page.on("requestfinished", (request) => open.delete(request));
  page.on("requestfailed", (request) => {
    open.delete(request);
    // Chromium also aborts what has been answered, if it has no use for a body.
    if (request.failure().errorText === "net::ERR_ABORTED") return;
    broken.add(request);
    if (request === own) giveUp(new Error("it breaks off before its end"));
  });
  return {
    areLoading: () => open.size > 0,
    breakOff,
    list: () =>
      [...statuses].map(([request, status]) => ({
        method: request.method(),
        url: request.url().slice(0, 2000),
        status: status < 400 && (open.has(request) || broken.has(request)) ? 0 : status,
      })),
  };
};
