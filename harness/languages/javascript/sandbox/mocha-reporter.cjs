const { inspect } = require('node:util');
const TestFile = require('./events.cjs');

const FAILED_OUTSIDE_TESTS = 70;

const titleOf = (test) => test.fullTitle().trim();

function keepWanted(suite) {
  suite.bail(false);
  suite.tests = suite.tests.filter((test) => {
    const file = new TestFile(test.file);
    return file.isWanted && !file.isLeftOut(titleOf(test));
  });
  suite.suites.forEach(keepWanted);
}

// Chai's messages cut a value short, as in "{ Object (a, b) }".
function describe(error) {
  const text = String(error?.stack || error?.message || error);
  const show = (value) => inspect(value, { depth: 6 });
  return error?.showDiff ? `${text}\nExpected: ${show(error.expected)}\nReceived: ${show(error.actual)}` : text;
}

module.exports = class {
  #exitCode = 0;

  constructor(runner) {
    let running; // The test that has begun and is not reported yet. Its `beforeEach` hooks count as part of it.
    const report = (test, status, text) => {
      new TestFile(test.file).report(titleOf(test), status, text, test.duration);
      if (test === running) running = undefined;
    };
    const ownFileOf = (hook) => (hook.file && !running ? new TestFile(hook.file) : undefined);

    runner.on('start', () => keepWanted(runner.suite));
    runner.on('test', (test) => new TestFile((running = test).file).start(titleOf(test)));
    runner.on('retry', (test) => new TestFile(test.file).pause(titleOf(test)));
    runner.on('pass', (test) => report(test, 'passed'));
    runner.on('pending', (test) => report(test, 'skipped'));
    runner.on('hook', (hook) => ownFileOf(hook)?.start());
    runner.on('hook end', (hook) => ownFileOf(hook)?.pause());
    runner.on('suite end', (suite) => suite.file && new TestFile(suite.file).end({ isFinished: false }));
    runner.on('fail', (failed, error) => {
      const test = failed.type === 'test' ? failed : running;
      if (test) return report(test, 'failed', describe(error));
      if (failed.file) return new TestFile(failed.file).report(undefined, 'failed', describe(error));
      console.error(`${failed.title}: ${describe(error)}`);
      this.#exitCode = FAILED_OUTSIDE_TESTS;
    });
  }

  // Mocha would exit with the number of failures. Those have been reported, so the code tells only of others.
  done(_, exit) {
    exit(this.#exitCode);
  }
};
