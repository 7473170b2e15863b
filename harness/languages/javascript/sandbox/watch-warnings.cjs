// Log each deprecation warning, with the place that caused it. It is loaded through NODE_OPTIONS, under any runner.

const { appendFileSync } = require('node:fs');

const { HARNESS_WATCH_LOG: log, HARNESS_WATCH_ROOT: root } = process.env;
const { emitWarning } = process;
const PLACE = /(?:\(|at (?:async )?)(?:file:\/\/)?(\/.*):(\d+):\d+\)?$/;
const listenersOfTests = new WeakSet();

// The innermost frame that is not Node's own. It is read from the text, to which runners apply their source maps.
function caller() {
  const limit = Error.stackTraceLimit;
  Error.stackTraceLimit = 50;
  const frames = String(new Error().stack).split('\n');
  Error.stackTraceLimit = limit;
  const [frame, path = '', line = 1] = frames.map((one) => PLACE.exec(one)).find((one) => one && one[1] !== __filename) ?? [];
  return [frame?.includes('file://') ? decodeURIComponent(path) : path, Number(line)];
}

process.on('newListener', (event, listener) => {
  const [path] = event === 'warning' ? caller() : [''];
  if (path.startsWith(root) && !path.includes('/node_modules/')) listenersOfTests.add(listener);
});

process.emitWarning = function (warning, type, code) {
  const options = typeof type === 'object' && type !== null ? type : { type, code };
  const { type: name, code: id } = typeof warning === 'string' ? options : { type: warning?.name, code: warning?.code };
  if (name === 'DeprecationWarning') {
    const isExpected = process.listeners('warning').some((listener) => listenersOfTests.has(listener));
    const message = Buffer.from(String(warning.message ?? warning).slice(0, 1000)).toString();
    const entry = [...caller(), typeof id === 'string' ? id : name, message, isExpected];
    appendFileSync(log, `${encodeURIComponent(JSON.stringify(entry))}\n`);
  }
  return emitWarning.apply(this, arguments);
};
