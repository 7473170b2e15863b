// Says when each test starts and ends. The reporter hears of a file's tests only once the files before it are done.

import { afterEach, beforeEach } from 'node:test';
import TestFile from './events.cjs';

// Node gives this only to the process of a test file. One that a test starts would inherit it.
if (process.env.NODE_TEST_CONTEXT && !process.env.HARNESS_HOOKED) {
  process.env.HARNESS_HOOKED = '1';
  const path = process.argv[1];
  const file = new TestFile(path);
  if (!file.isWanted) process.exit(0);
  let hasLeftOut = false;
  let hasFailed = false;
  file.start();
  beforeEach((test) => {
    if (test.fullName === undefined) throw new Error('This gate needs Node 20.16 or later.');
    if (!file.isLeftOut(test.fullName)) return file.start(test.fullName);
    hasLeftOut = true;
    test.todo(); // A hook cannot skip a test, but the failure of a todo does not count.
    throw new Error('It is left out of this run.');
  });
  afterEach((test) => {
    hasFailed ||= test.passed === false && !file.isLeftOut(test.fullName);
    file.pause(test.fullName);
  });

  // This comes after every listener for the exit, any of which may set its code.
  const emit = process.emit;
  process.emit = (event, ...rest) => {
    const wasHeard = emit.call(process, event, ...rest);
    if (event !== 'exit') return wasHeard;
    file.end({ isFinished: false });
    // Node takes the failure of a todo for the reason why a file exits badly, and so would report nothing.
    const isUnexplained = process.exitCode && hasLeftOut && !hasFailed;
    if (isUnexplained) file.report(undefined, 'failed', `It exited with ${process.exitCode} after its tests.`);
    return wasHeard;
  };

  // To Node, a file passes if it exits with 0, even if the code under test did that before any assertion.
  const exit = process.exit;
  process.exit = (code) => {
    const caller = new Error().stack?.split('\n')[2] ?? '';
    const isEarly = !Number(code ?? process.exitCode) && !caller.includes(path) && !caller.includes('(node:');
    if (isEarly) file.report(undefined, 'skipped', `The code under test ended the process${caller}`);
    return exit.call(process, code);
  };
}
