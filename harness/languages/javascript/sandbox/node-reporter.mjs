// Node's own JUnit reporter names no files, and drops what a file printed when it failed to load.

import path from 'node:path';
import TestFile from './events.cjs';

export default async function* reporter(events) {
  const printed = new Map();
  const ancestors = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') ancestors.splice(data.nesting, Infinity, data.name);
    if (type === 'test:stderr') {
      const { file } = new TestFile(data.file);
      printed.set(file, ((printed.get(file) ?? '') + data.message).slice(-10000));
    }
    // An error after a test has ended is told in a note, and so is a missed threshold of coverage.
    if (type === 'test:diagnostic') yield `${data.message}\n`;
    if (type === 'test:coverage') yield 'Coverage was measured.\n';
    if (type !== 'test:pass' && type !== 'test:fail') continue;

    const file = new TestFile(data.file);
    const { error, type: kind, duration_ms: milliseconds } = data.details;
    const isTodo = data.todo !== undefined && data.todo !== false;
    const status = isTodo ? 'set_aside' : error ? 'failed' : data.skip ? 'skipped' : 'passed';
    const text = error ? String(error.cause?.stack ?? error.message) : '';
    const isOwnFailure = status === 'failed' && error.failureType !== 'subtestsFailed';
    if (data.nesting === 0 && new TestFile(path.resolve(data.name)).file === file.file) {
      // A file of plain assertions is a test itself.
      file.end({ isFinished: false });
      if (isOwnFailure) file.report(undefined, status, `${printed.get(file.file) ?? ''}${text}`, milliseconds);
      else if (!error) file.report(undefined, status, '', milliseconds, { is_stand_in: false });
    } else if (kind !== 'suite') {
      const titles = [...ancestors.slice(0, data.nesting), data.name];
      file.report(titles.join(' > '), status, text, milliseconds);
    } else if (isOwnFailure) {
      file.report(undefined, status, text);
    }
  }
}
