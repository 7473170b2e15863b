// Runs in the sandbox, on Playwright's own Node: takes a job on standard input, and prints the page as JSON.
// Nothing here is a boundary. With no network, the socket to the proxy is the only way out.
const { once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { chromium } = require(process.argv[2]);
const contents = require("./contents.js");
const followParts = require("./parts.js");

const PATIENCE = { load: 15_000, networkidle: 5_000, parts: 15_000, still: 3_000, frame: 10_000 };
const GLANCE = 250;
// Of anything else, Chromium shows a viewer of its own, whose words would pass for the page's.
const TEXT = /^(text\/|application\/(.+\+)?(xml|json|javascript)$)/;

/** Chromium takes no socket file for a proxy, so give it a port. */
async function bridge(socket) {
  const server = net.createServer((near) => {
    const far = net.connect(socket);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return `http://127.0.0.1:${server.address().port}`;
}

const typeOf = (frame) => frame.evaluate(() => Reflect.get(Document.prototype, "contentType", document));

async function requireText(page) {
  const type = await typeOf(page).catch(() => null); // A script may just be sending the window elsewhere.
  if (type && !TEXT.test(type)) throw new Error(`it is ${type}, and no page of text`);
}

/** A frame that is hidden, was refused, never loads or holds no text has nothing to read. */
async function framed(frame) {
  if (/^chrome(-error|-extension)?:/.test(frame.url()) || !frame.url()) return [];
  const isShown = async () => (await (await frame.frameElement()).isVisible()) && TEXT.test(await typeOf(frame));
  const read = async () => ((await isShown()) ? frame.evaluate(contents) : []);
  return Promise.race([read().catch(() => []), new Promise((resolve) => setTimeout(resolve, PATIENCE.frame, []))]);
}

async function glance(page) {
  for (const state of ["load", "networkidle"]) await page.waitForLoadState(state, { timeout: PATIENCE[state] }).catch(() => {});
  return page.evaluate(contents);
}

/** Read until the parts have come and the text stands still. A script may send the window elsewhere meanwhile. */
async function settled(page, parts) {
  const lastCall = Date.now() + PATIENCE.parts;
  const isWaiting = () => parts.areLoading() && Date.now() < lastCall;
  let before = await glance(page).catch(() => glance(page));
  for (let giveUp = Date.now() + PATIENCE.still; Date.now() < giveUp; ) {
    const wasWaiting = isWaiting();
    if (wasWaiting) giveUp = Date.now() + PATIENCE.still;
    await page.waitForTimeout(GLANCE);
    const now = await page.evaluate(contents).catch(() => null);
    if (now?.url === before.url && now.text === before.text && !wasWaiting && !isWaiting()) return now;
    before = now?.url === before.url ? now : await glance(page);
  }
  return before;
}

async function read(job) {
  const browser = await chromium.launch({
    executablePath: job.chromium,
    args: [
      "--ignore-certificate-errors", // The only certificate that it sees is the proxy's.
      "--autofill-server-url=about:blank", // It would ask Google about each form.
    ],
  });
  // Only the page gets the proxy, so Chromium's own calls home go nowhere and stay out of the record.
  const context = await browser.newContext({ proxy: { server: await bridge(job.socket) }, acceptDownloads: false });
  for (const cookie of job.cookies) await context.addCookies([cookie]).catch(() => {});
  const page = await context.newPage();
  const parts = followParts(page);
  const isOfTheWindow = (request) => request.isNavigationRequest() && request.frame() === page.mainFrame();
  let [last_asked, status] = [job.url, 0];
  page.on("request", (request) => isOfTheWindow(request) && (last_asked = request.url()));
  page.on("response", (response) => isOfTheWindow(response.request()) && (status = response.status()));
  try {
    // Chromium never says that a page which broke off has loaded.
    await Promise.race([parts.breakOff, page.goto(job.url, { waitUntil: "domcontentloaded", timeout: 0 })]);
    await requireText(page);
    const top = await Promise.race([parts.breakOff, settled(page, parts)]);
    const loaded = parts.list(); // Now, since a part that comes later is not in the text.
    if (top.url.startsWith("chrome-error:")) throw new Error("it leads to a page that does not load");
    await requireText(page);
    const frames = [top, ...(await Promise.all(page.frames().slice(1).map(framed))).flat()];
    const all = (key) => frames.flatMap((frame) => frame[key]);
    const links = [...new Map(all("links").map((link) => [link.url, link])).values()];
    const text = all("text").filter(Boolean).join("\n");
    const cookies = await context.cookies();
    const [forms, controls] = [all("forms"), all("controls")];
    return { page: { ...top, status, text, links, forms, controls, cookies, parts: loaded } };
  } catch (error) {
    const said = error.message.split("\n")[0].replace(/^page\.\w+: /, "");
    if (said.startsWith("Download is")) return { error: "it is a file to download, and no page" };
    return { last_asked, error: status >= 400 ? `it answers with status ${status}` : said };
  }
}

const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);

read(JSON.parse(fs.readFileSync(0, "utf8"))).then(
  (reading) => process.stdout.write(JSON.stringify(reading, wellFormed), () => process.exit(0)),
  (error) => {
    // Chromium's own last words say why it did not start.
    const lines = error.message.split("\n");
    console.error(`it did not start: ${lines.findLast((line) => line.includes("[err]")) ?? lines[0]}`);
    process.exit(1);
  },
);
