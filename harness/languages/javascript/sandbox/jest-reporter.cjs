const TestFile = require('./events.cjs');

const STATUSES = { passed: 'passed', failed: 'failed', todo: 'set_aside' };
const FAILED_OUTSIDE_TESTS = 70;

module.exports = class {
  onTestResult({ path, context: { config } }, { testResults, testExecError, failureMessage }) {
    const file = new TestFile(path, config.id ?? config.name);
    for (const { ancestorTitles, title, status, failureMessages, duration } of testResults) {
      const fullTitle = [...ancestorTitles, title].filter(Boolean).join(' ');
      file.report(fullTitle, STATUSES[status] ?? 'skipped', failureMessages.join('\n'), duration);
    }
    if (testExecError) file.report(undefined, 'failed', failureMessage || testExecError.message);
    file.end({ isFinished: true });
  }

  // The failures so far have been reported. Without them, Jest's exit code tells of the others, such as a threshold.
  onRunComplete(_, totals) {
    if (totals.numFailedTests) totals.snapshot.failure = false;
    totals.numFailedTests = totals.numRuntimeErrorTestSuites = 0;
    process.on('beforeExit', () => process.on('exit', () => (process.exitCode &&= FAILED_OUTSIDE_TESTS)));
  }
};
