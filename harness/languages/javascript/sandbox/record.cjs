// Make a call, and say what it did. The harness puts this function, on one line, into a test of its own.
async (call) => {
  const literal = (value, depth) => {
    if (typeof value === 'string') return JSON.stringify(value);
    if (typeof value === 'bigint') return value + 'n';
    if (Object.is(value, -0)) return '-0';
    if (value === null || ['undefined', 'boolean', 'number'].includes(typeof value)) return String(value);
    if (depth > 4 || typeof value !== 'object') throw null;
    if (Array.isArray(value)) return '[' + value.map((item) => literal(item, depth + 1)).join(', ') + ']';
    if (Object.getPrototypeOf(Object.getPrototypeOf(value) || {}) !== null) throw null;
    const key = (name) => (/^[A-Za-z_$][\w$]*$/.test(name) ? name : JSON.stringify(name));
    const fields = Object.entries(value).map(([name, item]) => key(name) + ': ' + literal(item, depth + 1));
    return fields.length ? '{ ' + fields.join(', ') + ' }' : '{}';
  };
  const outcome = {};
  try {
    let value = call();
    if (value && typeof value.then === 'function') { outcome.reader = 'await'; value = await value; }
    try { outcome.values = [literal(value, 0)]; } catch (_) { outcome.values = []; }
  } catch (error) {
    outcome.error = (error && error.constructor && error.constructor.name) || 'Error';
    outcome.message = String(error && error.message);
  }
  return Buffer.from(JSON.stringify(outcome)).toString('hex');
}
